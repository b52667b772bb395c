// How the window spells numbers, shapes and names.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/support/quantities.h"
#include "ui/logic/statistics.h"

namespace spanlight::ui {

/// `0.0123`, `1.23e-05`: without trailing zeros, in the C locale.
std::string number_text(double value, int digits = 3);
/// Three significant digits: `25.6 M`, `9.41 k`, `512`.
std::string count_text(int64_t count);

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
