// Ops that sum products: matrix multiplication and convolution.
#include "core/ops/families.h"
#include "core/ops/window.h"
#include "core/ops/winograd.h"

namespace spanlight {
namespace {

/// Sums are kept in the compute type. With `wide` the result is too, so that what follows sees them
/// unrounded.
DType sum_dtype(const Signature& use) {
  const DType dtype = common_dtype(use);
  require(dtype != DType::Bool, "it is not defined on bool");
  const Attribute* wide = use.attributes.find("wide");
  return wide && wide->flag() ? compute_type(dtype) : dtype;
}

TensorType matmul_type(const Signature& use) {
  require_operands(use, 2, 2);
  const DType dtype = sum_dtype(use);
  const Shape& left = use.operands[0].shape;
  const Shape& right = use.operands[1].shape;
  require(left.size() >= 2 && right.size() >= 2 && left.back() == right.end()[-2], "it cannot multiply ",
          left, " by ", right);
  Shape shape = broadcast_shapes({left.begin(), left.end() - 2}, {right.begin(), right.end() - 2});
  shape.insert(shape.end(), {left.end()[-2], right.back()});
  return {dtype, shape, {}};
}

void check_winograd(const Signature& use, int64_t tile) {
  winograd_roots(tile);
  for (const WindowAxis& axis : window_of(use)) {
    require(axis.taps == kWinogradTaps && axis.stride == 1 && axis.dilation == 1 &&
                use.attributes["groups"].integer() == 1,
            "Winograd's method needs a plain 3x3 convolution");
  }
  const Shape& weight = use.operands[1].shape;
  const TensorType wanted{
      DType::Float32, {winograd_side(tile) * winograd_side(tile), weight[1], weight[0]}, {}};
  require(use.operands.back().plain() == wanted, "its transformed filters are ", use.operands.back(),
          ", not ", wanted);
}

/// The operations of a direct convolution, as papers count them, whichever algorithm computes it.
int64_t conv2d_flops(const Signature& use, const TensorType& result) {
  const Shape& weight = use.operands[1].shape;
  return 2 * result.elements() * weight[1] * weight[2] * weight[3];
}

TensorType conv2d_type(const Signature& use) {
  const int64_t tile = winograd_tile(use.attributes);
  const size_t without_bias = tile > 0 ? 3 : 2;
  require_operands(use, without_bias, without_bias + 1);
  const DType dtype = sum_dtype(use);
  const Shape& weight = use.operands[1].shape;
  require(weight.size() == 4, "its weight is ", weight, ", not [O,C/groups,H,W]");
  const auto [height, width] = window_of(use);
  const Shape& input = use.operands[0].shape;
  const int64_t groups = use.attributes["groups"].integer();
  require(groups > 0 && weight[0] % groups == 0, "its ", weight[0], " filters do not make ", groups,
          " groups");
  require(input[1] == weight[1] * groups, "its weight ", weight, " expects ", weight[1] * groups,
          " channels, but its input ", input, " has ", input[1]);
  require(use.operands.size() == without_bias || use.operands[2].shape == Shape{weight[0]},
          "its bias is not one number a filter");
  if (tile > 0) check_winograd(use, tile);
  return {dtype, {input[0], weight[0], height.output, width.output}, {}};
}

}  // namespace

std::vector<OpDefinition> contraction_ops() {
  return {
      {.name = "matmul",
       .op_class = OpClass::Contraction,
       .summary = "(a, b, wide?) [..., M, K] times [..., K, N]; the leading axes broadcast. With `wide`, "
                  "16-bit operands give float32.",
       .type_rule = matmul_type,
       .flops =
           [](const Signature& use, const TensorType& result) {
             return 2 * result.elements() * use.operands[0].shape.back();
           }},
      {.name = "conv2d",
       .op_class = OpClass::Contraction,
       .summary = "(x, weight, bias?, transformed?, stride, padding, dilation, groups, wide?, winograd?) x "
                  "is [N,C,H,W], and padding is [top,left,bottom,right]. `wide` is as in matmul. With "
                  "`winograd`, a tile's side, it also takes the transformed filters.",
       .type_rule = conv2d_type,
       .flops = conv2d_flops},
  };
}

}  // namespace spanlight
