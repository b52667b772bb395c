// How a model's cost grows with an axis, measured or estimated: the request and its answer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/origins.h"
#include "core/options/options.h"
#include "core/runtime/device_peaks.h"
#include "core/runtime/memory_use.h"

namespace spanlight {

/// One axis of one input. After `n` steps from the file's example, its size is `example + slope * n`.
struct TiedAxis {
  uint32_t input = 0;
  uint32_t axis = 0;
  int64_t example = 0;
  int64_t slope = 1;

  /// Its size where `other`, which is tied to it, has `size`.
  int64_t size_beside(const TiedAxis& other, int64_t size) const {
    return example + (slope * ((size - other.example) / other.slope));
  }
};

/// The axes that can only change together, or the position of a static cache.
struct DynamicAxis {
  /// As `--axis` takes it: `past_keys:2`, `position`.
  std::string name;
  /// The name and the sizes are those of the first. A position has none.
  std::vector<TiedAxis> members;
  int64_t least = 1;
  std::optional<int64_t> most;
  /// `context` or `tokens` in a decoder, and otherwise empty.
  std::string meaning;
};

/// Of one run.
struct Cost {
  /// The median, or in an estimate the floor.
  double time_ms = 0;
  double floor_ms = 0;
  double flops = 0;
  /// Read and written.
  double bytes = 0;
  MemoryBytes memory;
  /// Whether a measured time rests on shares of fused kernels.
  bool is_shared = false;
};

struct LayerCost {
  ScopeId scope;
  std::string path;
  Cost cost;
};

/// As a TimeGroup. A weight that two roles share counts in one, so only the arena does not add up.
struct RoleCost {
  std::string name;
  std::vector<ScopeId> scopes;
  std::vector<SpanId> spans;
  Cost cost;
};

/// One run of a decoder.
struct TokenRate {
  /// Of the whole batch, and how many of each sequence the cache held before.
  int64_t tokens = 0;
  int64_t context = 0;
  double time_ms = 0;
  /// The parts of that time which the peaks need to move the weights, cache, inputs and outputs, and to
  /// compute.
  double bandwidth_share = 0;
  double compute_share = 0;

  double tokens_per_second() const { return time_ms > 0 ? 1000 * static_cast<double>(tokens) / time_ms : 0; }
};

struct ScalingPoint {
  /// 0 where no axis was asked for.
  int64_t size = 0;
  Cost total;
  bool is_steady = true;
  /// Each scope but the root that takes time or memory, with all that lies within it. Parents come first.
  std::vector<LayerCost> layers;
  /// The slowest first.
  std::vector<RoleCost> roles;
  std::optional<TokenRate> prefill;
  std::optional<TokenRate> decoding;
};

struct RefusedSize {
  int64_t size = 0;
  std::string reason;
};

struct DeviceRoom {
  /// `cuda:1`
  std::string device;
  int64_t bytes = 0;
};

struct SplitPart {
  DeviceRoom room;
  MemoryBytes memory;
  /// In the order they run, and in words: `model.layers.20 to model.layers.39`.
  std::vector<ScopeId> scopes;
  std::string layers;

  bool fits() const { return memory.total() <= room.bytes; }
};

/// Neighbouring layers share a device, and the devices take turns.
struct SplitPlan {
  /// They take the place of the model's default device and of all its placement rules.
  std::string device;
  std::vector<std::string> rules;
  std::vector<SplitPart> parts;
  /// Between devices, in one run.
  int64_t copied_bytes = 0;
};

struct ScalingReport {
  /// Empty for the model's inputs as they are.
  std::string axis;
  std::string meaning;
  /// Whether nothing ran, so that each time is a floor.
  bool is_estimated = false;
  /// By rising size.
  std::vector<ScalingPoint> points;
  std::vector<RefusedSize> refused;
  std::vector<DevicePeaks> peaks;
  /// For the largest size. The points are then those of the split model.
  std::optional<SplitPlan> split;
  std::vector<std::string> notes;
};

/// As `Progress::partial_answer` holds it.
std::string encode(const ScalingReport& report);
ScalingReport decode_scaling_report(const std::string& text);

struct ScalingRequest {
  using Answer = ScalingReport;
  static constexpr const char* kName = "scaling";
  ModelOptions model;
  /// `NAME:AXIS`, where NAME is as in `--shape`, or the name of an input that holds one whole number. Where
  /// it is empty, there is one point.
  std::string axis;
  std::vector<int64_t> sizes;
  /// As in RunRequest, for each size.
  int repeat = 0;
  double seconds = 1;
  int threads = 0;

  /// The rest holds only for an estimate, which reads no weight and runs nothing of the model.
  bool estimates = false;
  /// Of every device. Those that are absent are measured.
  std::optional<double> flops_per_second;
  std::optional<double> bytes_per_second;
  /// The devices to split the model across, as `parse_device_rooms` reads them. Empty for no split.
  std::string split;
};

}  // namespace spanlight
