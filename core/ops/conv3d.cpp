#include "core/ops/conv3d.h"

#include "core/ops/families.h"

namespace spanlight {
namespace {

TensorType conv3d_type(const Signature& use) {
  require_operands(use, 2, 2);
  require(use.attributes.find(kDepth) != nullptr, "it has no depth");
  const DType dtype = common_dtype(use);
  require(dtype == compute_type(dtype) && dtype != DType::Bool, "it is not defined on ", dtype);
  require(use.operands[1].rank() == 4, "its weight is ", use.operands[1].shape, ", not [T*C/groups,O,H,W]");
  const auto [height, width] = window_of(use);
  const WindowAxis depth = depth_of(use);
  return {dtype,
          {use.operands[0].shape[0] / depth.input * depth.output, use.operands[1].shape[1], height.output,
           width.output},
          {}};
}

int64_t conv3d_flops(const Signature& use, const TensorType& result) {
  const Shape& weight = use.operands[1].shape;
  return 2 * result.elements() * weight[0] * weight[2] * weight[3];
}

}  // namespace

bool suits_conv3d(const Shape& filters, int64_t groups) {
  return has_narrow_groups(filters, groups) || (groups == 1 && filters[0] == 1 && filters[1] == 1);
}

WindowAxis depth_of(const Signature& use) {
  if (use.attributes.find(kDepth) == nullptr) return {.input = 1, .output = 1};
  const Shape& input = use.operands[0].shape;
  const Shape& weight = use.operands[1].shape;
  const int64_t groups = use.attributes["groups"].integer();
  require(groups > 0 && input[1] > 0 && input[1] % groups == 0 && weight[1] % groups == 0, "its ", input[1],
          " channels and ", weight[1], " filters do not make ", groups, " groups");
  const int64_t in_group = input[1] / groups;
  require(suits_conv3d({weight[1], in_group}, groups), "its groups are not narrow");
  require(weight[0] % in_group == 0, "its weight ", weight, " does not fit groups of ", in_group,
          " channels");
  const Shape numbers = integers_of(use, kDepth, 5);
  WindowAxis axis{numbers[0], weight[0] / in_group, numbers[1], numbers[2], numbers[3], numbers[4]};
  require(axis.input > 0 && input[0] % axis.input == 0, "its ", input[0], " planes are no volumes of ",
          axis.input);
  axis.output = output_length(axis);
  return axis;
}

OpDefinition conv3d_op() {
  return {
      .name = kConv3d,
      .op_class = OpClass::Window,
      .summary =
          "(x, weight, stride, padding, dilation, groups, depth) Of one channel, depthwise, or in groups "
          "of 2, 4, 8 or 16 channels. x is [N*D,C,H,W], the weight is [T*C/groups,O,H,W] for T taps "
          "through the planes, and `depth` is [D,stride,dilation,before,after]. The rest is as in conv2d.",
      .type_rule = conv3d_type,
      .flops = conv3d_flops};
}

}  // namespace spanlight
