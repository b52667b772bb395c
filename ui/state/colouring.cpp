#include "ui/state/colouring.h"

#include "core/ops/op.h"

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
      return {"device copy", Hue::Purple};
    case OpClass::Control:
      return {"control flow", Hue::Yellow};
    case OpClass::Opaque:
      return {"opaque", Hue::Vermilion};
    case OpClass::Source:
    case OpClass::Movement:
    case OpClass::Scatter:
      break;
  }
  return {"data movement", Hue::Grey};
}

}  // namespace

Hue hue_of(Backend backend) {
  if (backend == Backend::Native) return Hue::Blue;
  return backend == Backend::Dnnl ? Hue::Green : Hue::Vermilion;
}

Hue hue_of_device(const std::string& device) {
  const bool is_first = device.ends_with(":0");
  if (device.starts_with("cpu")) return is_first ? Hue::Blue : Hue::Sky;
  if (device.starts_with("cuda")) return is_first ? Hue::Green : Hue::Yellow;
  if (device.starts_with("opencl")) return is_first ? Hue::Orange : Hue::Vermilion;
  return Hue::Grey;
}

Category category_of(const Stage& stage, const Node& node, ColourBy colour_by) {
  if (stage.is_source()) return {"PyTorch op", Hue::Sky};
  if (colour_by == ColourBy::Backend) return {to_string(node.backend), hue_of(node.backend)};
  if (colour_by == ColourBy::Device) return {to_string(node.device), hue_of_device(to_string(node.device))};
  return category_of(node.op->op_class);
}

}  // namespace spanlight::ui
