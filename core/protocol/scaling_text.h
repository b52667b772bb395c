// Reads what people type for a sweep or an estimate, and words its answer, alike in the window and on the
// command line. A reader throws where it cannot, and shows the form.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/protocol/scaling.h"
#include "core/target/backend_info.h"

namespace spanlight {

/// `128,512,2048`. They come back by rising size, each once.
std::vector<int64_t> parse_sizes(const std::string& text);
/// `989T`, `989 TFLOP/s` or `9.89e14`, and `3.35TB/s`.
double parse_flops_per_second(const std::string& text);
double parse_bytes_per_second(const std::string& text);

/// Stands for the worker's GPUs and then its host, with the memory that they have.
inline constexpr const char* kOwnDevices = "auto";
/// `4x80GB`, `24GB,16GiB` or `opencl:0=8GB,cpu=64GB`. Those without a name are cuda:0, cuda:1 and so on.
/// Nothing for kOwnDevices.
std::vector<DeviceRoom> parse_device_rooms(const std::string& text, std::span<const BackendInfo> backends);

/// `position (context)`
std::string axis_title(const std::string& name, const std::string& meaning);
/// With `≈` for an estimate.
std::string marked(const std::string& figure, bool is_estimate);
/// `41.3`, `1250`
std::string tokens_text(double tokens_per_second);
/// `Estimated for 989 TFLOP/s and 3.35 TB/s`, or by device where they differ.
std::string estimate_text(const ScalingReport& report);

bool fits(const SplitPlan& plan);
/// Whether it fits, and what is copied, in a sentence.
std::string split_text(const SplitPlan& plan);
/// `options` with the plan's default device and rules.
ModelOptions with_split(ModelOptions options, const SplitPlan& plan);

}  // namespace spanlight
