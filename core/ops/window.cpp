#include "core/ops/window.h"

#include "core/ops/conv3d.h"
#include "core/ops/families.h"

namespace spanlight {
namespace {

TensorType pool_type(const Signature& use) {
  require_operands(use, 1, 1);
  const auto [height, width] = window_of(use);
  const TensorType& x = use.operands[0];
  return {x.dtype, {x.shape[0], x.shape[1], height.output, width.output}, {}};
}

int64_t pool_flops(const Signature& use, const TensorType& result) {
  return result.elements() * element_count(use.attributes["kernel"].integers());
}

}  // namespace

int64_t output_length(const WindowAxis& axis, bool ceil_mode) {
  require(axis.taps > 0 && axis.stride > 0 && axis.dilation > 0 && axis.before >= 0 && axis.after >= 0,
          "its kernel, stride and dilation must be positive, and its padding not negative");
  const int64_t reach = axis.reach();
  const int64_t room = axis.input + axis.before + axis.after - reach + (ceil_mode ? axis.stride - 1 : 0);
  require(room >= 0, "its window of ", reach, " is larger than its padded input of ",
          axis.input + axis.before + axis.after);
  const int64_t length = (room / axis.stride) + 1;
  // Rounding up must not add a window that starts in the padding after the input.
  const bool last_starts_in_padding = (length - 1) * axis.stride >= axis.input + axis.before;
  return ceil_mode && last_starts_in_padding ? length - 1 : length;
}

std::array<WindowAxis, 2> window_of(const Signature& use) {
  const Shape& input = use.operands.at(0).shape;
  require(input.size() == 4, "its input is ", input, ", not [N,C,H,W]");
  const bool is_pool = use.operands.size() == 1;
  const Shape taps = is_pool ? integers_of(use, "kernel", 2)
                             : Shape{use.operands[1].shape.at(2), use.operands[1].shape.at(3)};
  const auto stride = integers_of(use, "stride", 2);
  const auto dilation = integers_of(use, "dilation", 2);
  const auto padding = integers_of(use, "padding", 4);
  std::array<WindowAxis, 2> axes;
  for (size_t index = 0; index < axes.size(); ++index) {
    axes[index] = {input[2 + index], taps[index],    stride[index],
                   dilation[index],  padding[index], padding[2 + index]};
    axes[index].output = output_length(axes[index], is_pool && use.attributes["ceil_mode"].flag());
  }
  return axes;
}

bool is_window(const Graph& graph, const Node& node) {
  if (!node.is("conv2d")) return node.op->op_class == OpClass::Window;
  return has_narrow_groups(graph.type(node.inputs[1]).shape, node.attributes["groups"].integer());
}

bool has_narrow_groups(const Shape& filters, int64_t groups) {
  const bool divides_vectors =
      filters[1] > 0 && kMostLanes % filters[1] == 0 && filters[0] == groups * filters[1];
  return groups > 1 && (filters[1] == 1 || divides_vectors);
}

bool has_wide_groups(const Shape& filters, int64_t groups) {
  if (groups == 1) return true;
  const int64_t in_group = filters[0] / groups;
  return in_group > kMostLanes && in_group % (kMostLanes / 2) == 0 && filters[1] % size_of(DType::Int32) == 0;
}

size_t operands_without_bias(const Attributes& convolution) {
  return convolution.find("winograd") != nullptr || convolution.find("paired") != nullptr ? 3 : 2;
}

bool has_bias(const Node& convolution) {
  return convolution.inputs.size() > operands_without_bias(convolution.attributes);
}

std::vector<OpDefinition> window_ops() {
  return {
      {.name = "max_pool2d",
       .op_class = OpClass::Window,
       .summary = "(x, kernel, stride, padding, dilation, ceil_mode) Geometry as in conv2d. NaN wins.",
       .type_rule = pool_type,
       .flops = pool_flops},
      {.name = "avg_pool2d",
       .op_class = OpClass::Window,
       .summary =
           "(x, kernel, stride, padding, dilation, ceil_mode, count_padding, divisor?) Divides by `divisor`, "
           "else by the taps within the input, or with `count_padding` within the padded input.",
       .type_rule =
           [](const Signature& use) {
             TensorType result = pool_type(use);
             require(is_float(result.dtype), "it is not defined on ", result.dtype);
             use.attributes["count_padding"].flag();
             return result;
           },
       .flops = pool_flops},
      conv3d_op(),
  };
}

}  // namespace spanlight
