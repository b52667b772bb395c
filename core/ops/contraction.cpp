// Ops that sum products: matrix multiplication and convolution.
#include "core/ops/families.h"
#include "core/ops/window.h"

namespace spanlight {
namespace {

TensorType matmul_type(const Signature& use) {
  require_operands(use, 2, 2);
  const DType dtype = common_dtype(use);
  require(dtype != DType::Bool, "it is not defined on bool");
  const Shape& left = use.operands[0].shape;
  const Shape& right = use.operands[1].shape;
  require(left.size() >= 2 && right.size() >= 2 && left.back() == right.end()[-2], "it cannot multiply ",
          left, " by ", right);
  Shape shape = broadcast_shapes({left.begin(), left.end() - 2}, {right.begin(), right.end() - 2});
  shape.insert(shape.end(), {left.end()[-2], right.back()});
  return {dtype, shape, {}};
}

TensorType conv2d_type(const Signature& use) {
  require_operands(use, 2, 3);
  const DType dtype = common_dtype(use);
  require(dtype != DType::Bool, "it is not defined on bool");
  const Shape& weight = use.operands[1].shape;
  require(weight.size() == 4, "its weight is ", weight, ", not [O,C/groups,H,W]");
  const auto [height, width] = window_of(use);
  const Shape& input = use.operands[0].shape;
  const int64_t groups = use.attributes["groups"].integer();
  require(groups > 0 && weight[0] % groups == 0, "its ", weight[0], " filters do not make ", groups,
          " groups");
  require(input[1] == weight[1] * groups, "its weight ", weight, " expects ", weight[1] * groups,
          " channels, but its input ", input, " has ", input[1]);
  require(use.operands.size() == 2 || use.operands[2].shape == Shape{weight[0]},
          "its bias is not one number a filter");
  return {dtype, {input[0], weight[0], height.output, width.output}, {}};
}

}  // namespace

std::vector<OpDefinition> contraction_ops() {
  return {
      {.name = "matmul",
       .op_class = OpClass::Contraction,
       .summary = "(a, b) [..., M, K] times [..., K, N]; the leading axes broadcast.",
       .type_rule = matmul_type,
       .flops =
           [](const Signature& use, const TensorType& result) {
             return 2 * result.elements() * use.operands[0].shape.back();
           }},
      {.name = "conv2d",
       .op_class = OpClass::Contraction,
       .summary = "(x, weight, bias?, stride, padding, dilation, groups) x is [N,C,H,W], and padding is "
                  "[top,left,bottom,right].",
       .type_rule = conv2d_type,
       .flops =
           [](const Signature& use, const TensorType& result) {
             const Shape& weight = use.operands[1].shape;
             return 2 * result.elements() * weight[1] * weight[2] * weight[3];
           }},
  };
}

}  // namespace spanlight
