#include "ui/logic/colouring.h"

#include "core/ops/op.h"
#include "core/support/text.h"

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

Hue hue_of(Backend backend) {
  if (backend == kNative) return Hue::Blue;
  return backend == Backend::Dnnl ? Hue::Green : Hue::Purple;
}

/// No device has the hue of a backend other than the native one.
Hue hue_of_device(const std::string& device) {
  if (device.starts_with("cpu")) return Hue::Blue;
  if (device == "opencl:0") return Hue::Orange;
  if (device == "cuda:0") return Hue::Vermilion;
  return device.ends_with(":1") ? Hue::Sky : Hue::Grey;
}

}  // namespace

Hue hue_of(const std::string& device, Backend backend) {
  return backend == kNative ? hue_of_device(device) : hue_of(backend);
}

Category category_of(const Stage& stage, const Node& node, ColourBy colour_by) {
  if (stage.is_source()) return {"PyTorch op", Hue::Sky};
  if (colour_by == ColourBy::OpClass || node.is("device_copy")) return category_of(node.op->op_class);
  if (colour_by == ColourBy::Backend) return {to_string(node.backend), hue_of(node.backend)};
  const std::string device = to_string(node.device);
  if (colour_by == ColourBy::Device) return {device, hue_of_device(device)};
  return {cat(device, " · ", node.backend), hue_of(device, node.backend)};
}

}  // namespace spanlight::ui
