#include "ui/logic/colouring.h"

#include <algorithm>

#include "core/ops/op.h"
#include "core/ops/precisions.h"
#include "core/support/text.h"
#include "ui/logic/precisions.h"

namespace spanlight::ui {
namespace {

Category category_of(OpClass op_class) {
  switch (op_class) {
    case OpClass::Contraction:
      return {"matmul, convolution", Hue::Blue};
    case OpClass::Elementwise:
      return {"elementwise", Hue::Green};
    case OpClass::Reduce:
    case OpClass::Scan:
    case OpClass::Sort:
    case OpClass::Window:
      return {"reduction, pooling", Hue::Orange};
    case OpClass::Composite:
      return {"composite", Hue::Sky};
    case OpClass::Copy:
      return {"device copy", Hue::Yellow};
    case OpClass::Control:
      return {"control flow", Hue::Vermilion};
    case OpClass::Opaque:
      return {"opaque", Hue::Purple};
    case OpClass::Source:
    case OpClass::Movement:
    case OpClass::Scatter:
      break;
  }
  return {"data movement", Hue::Grey};
}

template <typename Name, size_t Size>
Hue hue_by_position(const std::array<Name, Size>& names, const std::array<Hue, Size>& hues, Name name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() || name == Name() ? Hue::Grey : hues.at(found - names.begin());
}

}  // namespace

PlacementHues::PlacementHues(std::span<const BackendInfo> backends) {
  const std::vector<DeviceKind> kinds = device_kinds(backends);
  std::copy_n(kinds.begin(), std::min(kinds.size(), kinds_.size()), kinds_.begin());
  std::vector<Backend> libraries = backend_names(backends);
  std::erase(libraries, kNative);
  std::copy_n(libraries.begin(), std::min(libraries.size(), libraries_.size()), libraries_.begin());
}

Hue PlacementHues::of_device(const std::string& device) const {
  const DeviceKind kind(std::string_view(device).substr(0, device.find(':')));
  if (kind == kCpu || device.ends_with(":0")) return hue_by_position(kinds_, kDeviceHues, kind);
  // A second accelerator must differ from the first.
  return device.ends_with(":1") ? kDeviceHues.back() : Hue::Grey;
}

Hue PlacementHues::of_backend(Backend backend) const {
  return backend == kNative ? Hue::Blue : hue_by_position(libraries_, kLibraryHues, backend);
}

Category category_of(const StageIndex& stage, const StageIndex::Entry& entry, ColourBy colour_by,
                     const PlacementHues& hues) {
  if (stage.is_source()) return {"PyTorch op", Hue::Sky};
  const Node& node = *entry.node;
  const bool sets_conversions_apart = colour_by == ColourBy::OpClass || colour_by == ColourBy::Precision;
  if (sets_conversions_apart && is_conversion(*entry.graph, node)) return {"conversion", Hue::Yellow};
  if (colour_by == ColourBy::Precision) {
    const std::string precision = precision_of(*entry.graph, node);
    const Hue hue = precision_hue(precision);
    return {hue == Hue::Grey ? "other dtypes" : precision, hue};
  }
  if (colour_by == ColourBy::OpClass || node.is("device_copy")) return category_of(node.op->op_class);
  if (colour_by == ColourBy::Backend) return {to_string(node.backend), hues.of_backend(node.backend)};
  const std::string device = to_string(node.device);
  if (colour_by == ColourBy::Device) return {device, hues.of_device(device)};
  return {cat(device, " · ", node.backend), hues.of(device, node.backend)};
}

}  // namespace spanlight::ui
