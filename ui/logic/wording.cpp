#include "ui/logic/wording.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/support/text.h"

namespace spanlight::ui {

std::string number_text(double value, int digits) {
  std::array<char, 48> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value,
                                     std::chars_format::general, std::min(digits, 17))
                           .ptr};
}

std::string count_text(int64_t count) { return quantity_text(static_cast<double>(count), ""); }

std::string shape_text(const TensorType& type, const std::vector<std::string>& labels) {
  if (labels.size() == 1 && labels.front() == "unknown") return {};
  std::vector<std::string> axes;
  for (size_t axis = 0; axis < type.shape.size(); ++axis) {
    const std::string size = type.shape[axis] == kUnknownDim ? "?" : cat(type.shape[axis]);
    const bool labelled = axis < labels.size() && !labels[axis].empty();
    axes.push_back(labelled ? cat('(', labels[axis], '=', size, ')') : size);
  }
  const std::string shape = axes.empty() ? "scalar" : join(axes, "×");
  return type.dtype == DType::Float32 ? shape : cat(type.dtype, ' ', shape);
}

std::string placement_text(const Tally& tally) {
  std::string text;
  const std::string* previous = nullptr;
  for (const auto& [device, backend] : tally.places) {
    const bool continues = previous != nullptr && *previous == device;
    text += continues ? cat(" + ", backend) : cat(text.empty() ? "" : ", ", device, " · ", backend);
    previous = &device;
  }
  return text;
}

std::string relative_path(const std::string& path, const std::string& outer) {
  if (path == outer) return {};
  return !outer.empty() && path.starts_with(outer + '.') ? path.substr(outer.size() + 1) : path;
}

std::string scope_title(const Scope& scope) { return scope.path.empty() ? "model" : scope.path; }

std::string base_name(const std::string& path) { return path.substr(path.find_last_of("/\\") + 1); }

}  // namespace spanlight::ui
