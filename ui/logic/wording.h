// How the window spells numbers, shapes and names.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ui/logic/statistics.h"

namespace spanlight::ui {

/// `0.0123`, `1.23e-05`: without trailing zeros, in the C locale.
std::string number_text(double value, int digits = 3);
/// Three significant digits: `25.6 M`, `9.41 k`, `512`.
std::string count_text(int64_t count);
/// `8.18 GFLOP`, `393 kB`
std::string quantity_text(double amount, std::string_view unit);
/// `412 µs`, `12.8 ms`, `1.20 s`
std::string time_text(double milliseconds);
/// `12.5%`
std::string share_text(double part, double whole);
/// `1 op`, `3 ops`
std::string plural(int64_t count, std::string_view one, std::string_view many = {});

/// `1×(input_ids[1]=128)×768`. The dtype leads unless it is float32. Empty where the type is not known.
std::string shape_text(const TensorType& type, const std::vector<std::string>& labels = {});
/// `cpu:0 · native + dnnl, opencl:0 · native`
std::string placement_text(const Tally& tally);

/// `path` as seen from within `outer`; whole where it lies elsewhere.
std::string relative_path(const std::string& path, const std::string& outer);
/// A scope's path, or `model` for the root.
std::string scope_title(const Scope& scope);
/// What follows the last slash.
std::string base_name(const std::string& path);

}  // namespace spanlight::ui
