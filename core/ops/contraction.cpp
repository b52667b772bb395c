// Ops that sum products: matrix multiplication and convolution.
#include "core/ops/families.h"
#include "core/ops/gather_matmul.h"
#include "core/ops/pairing.h"
#include "core/ops/window.h"
#include "core/ops/winograd.h"

namespace spanlight {
namespace {

/// Sums of floats are kept in the compute type. With `wide` the result is too, so that what follows sees them
/// unrounded, and sums of bytes are int32.
DType sum_dtype(const Signature& use) {
  using enum DType;
  const DType left = use.operands[0].dtype;
  const DType right = use.operands[1].dtype;
  const Attribute* attribute = use.attributes.find("wide");
  const bool is_wide = attribute && attribute->flag();
  if (is_wide && right == Int8 && (left == UInt8 || left == Int8)) return Int32;
  const bool has_narrow_weight = left == Float32 && (right == Int8 || compute_type(right) == Float32);
  require(left == right || has_narrow_weight, "its operands mix ", left, " and ", right);
  require(!use.attributes.find("tf32") || (left == Float32 && right == Float32),
          "only float32 can be rounded to TF32");
  require(left != Bool, "it is not defined on bool");
  return is_wide ? compute_type(left) : left;
}

/// `fits` says whether the op has the form that pairs need.
void check_balance(const Signature& use, bool fits) {
  const TensorType& weight = use.operands[1];
  require(fits && use.operands[0].dtype == DType::Float32 && weight.dtype == DType::Float32 &&
              balance_parts(weight.shape).pairs() > 0,
          "it cannot pair the terms of ", use.operands[0], " and ", weight);
  const TensorType wanted{DType::Float32, {balance_parts(weight.shape).size()}, {}};
  require(use.operands.back().plain() == wanted, "its balance is ", use.operands.back(), ", not ", wanted);
}

TensorType matmul_type(const Signature& use) {
  require_operands(use, 2, 3);
  if (use.operands.size() > 2) check_balance(use, use.operands[1].rank() == 2);
  const DType dtype = sum_dtype(use);
  const Shape& left = use.operands[0].shape;
  const Shape& right = use.operands[1].shape;
  require(left.size() >= 2 && right.size() >= 2 && left.back() == right.end()[-2], "it cannot multiply ",
          left, " by ", right);
  Shape shape = broadcast_shapes({left.begin(), left.end() - 2}, {right.begin(), right.end() - 2});
  shape.insert(shape.end(), {left.end()[-2], right.back()});
  return {dtype, shape, {}};
}

TensorType gather_matmul_type(const Signature& use) {
  require_operands(use, 3, 3);
  const Shape& rows = use.operands[0].shape;
  const Shape& matrices = use.operands[1].shape;
  require(rows.size() == 2 && matrices.size() == 3 && matrices[0] > 0 && rows[1] == matrices[1],
          "it cannot multiply ", rows, " by ", matrices);
  require(use.operands[2].dtype == DType::Int64 && use.operands[2].shape == Shape{rows[0]},
          "its picks are not one int64 a row");
  return {sum_dtype(use), {rows[0], matrices[2]}, {}};
}

void check_winograd(const Signature& use, int64_t tile) {
  winograd_roots(tile);
  for (const WindowAxis& axis : window_of(use)) {
    require(axis.taps == kWinogradTaps && axis.stride == 1 && axis.dilation == 1 &&
                use.attributes["groups"].integer() == 1,
            "Winograd's method needs a plain 3x3 convolution");
  }
  const Shape& weight = use.operands[1].shape;
  TensorType wanted{DType::Float32, {winograd_point_count(tile), weight[1], weight[0]}, {}};
  if (tile == 2 && use.operands.back().shape == Shape{kIndependentPoints, weight[1], weight[0]})
    wanted.shape[0] = kIndependentPoints;
  require(use.operands.back().plain() == wanted, "its transformed filters are ", use.operands.back(),
          ", not ", wanted);
}

/// The zeros that fill a sum's last word are no work of the model's.
int64_t padded_terms(const Signature& use) {
  const Attribute* terms = use.attributes.find("padded_terms");
  return terms != nullptr ? terms->integer() : 0;
}

/// The operations of a direct convolution, as papers count them, whichever algorithm computes it.
int64_t conv2d_flops(const Signature& use, const TensorType& result) {
  const Shape& weight = use.operands[1].shape;
  return 2 * result.elements() * (weight[1] - padded_terms(use)) * weight[2] * weight[3];
}

TensorType conv2d_type(const Signature& use) {
  const int64_t tile = winograd_tile(use.attributes);
  const size_t without_bias = operands_without_bias(use.attributes);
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
  if (use.operands.size() > without_bias) {
    const DType bias = use.operands[2].dtype;
    require(bias == dtype || (is_float(bias) && bias == use.operands[0].dtype), "its operands mix ",
            use.operands[0].dtype, " and ", bias);
  }
  require(!use.attributes.find("padding_value") || (dtype == DType::Int32 && has_wide_groups(weight, groups)),
          "only a product of bytes, in one group or in wide ones, can pad with another value");
  if (tile > 0) check_winograd(use, tile);
  if (use.attributes.find("paired")) check_balance(use, groups == 1 && tile == 0);
  return {dtype, {input[0], weight[0], height.output, width.output}, {}};
}

TensorType packed_matmul_type(const Signature& use) {
  require_operands(use, 3, 4);
  const int64_t bits = use.attributes["bits"].integer();
  require(bits == 4 || bits == 8, "it cannot take codes of ", bits, " bits");
  const int64_t codes_in_word = 32 / bits;
  const TensorType& x = use.operands[0];
  const TensorType& words = use.operands[1];
  const TensorType& scales = use.operands[2];
  require(x.dtype == DType::Float32 && x.rank() >= 2 && words.dtype == DType::Int32 && words.rank() == 2 &&
              words.shape[0] * codes_in_word == x.shape.back(),
          "it cannot multiply ", x, " by the words ", words);
  require(compute_type(scales.dtype) == DType::Float32 && scales.rank() == 2 &&
              scales.shape[1] == words.shape[1] && scales.shape[0] > 0 &&
              words.shape[0] % scales.shape[0] == 0,
          "its scales ", scales, " do not fit the words ", words);
  require(use.operands.size() == 3 ||
              (is_integer(use.operands[3].dtype) && use.operands[3].shape == scales.shape),
          "its zero points do not fit its scales");
  Shape shape = x.shape;
  shape.back() = words.shape[1];
  return {DType::Float32, shape, {}};
}

int64_t matmul_flops(const Signature& use, const TensorType& result) {
  return 2 * result.elements() * (use.operands[0].shape.back() - padded_terms(use));
}

}  // namespace

std::vector<OpDefinition> contraction_ops() {
  return {
      {.name = "matmul",
       .op_class = OpClass::Contraction,
       .summary =
           "(a, b, balance?, wide?, padded_terms?, tf32?) [..., M, K] times [..., K, N]; the leading axes "
           "broadcast. With `wide`, 16-bit floats give float32, and uint8 or int8 times int8 gives int32. "
           "Float32 may also be multiplied by a 16-bit float or by int8. The last `padded_terms` of K add "
           "zeros, and count as no work. With `tf32`, a GPU rounds both operands to 11 significant bits, "
           "ties "
           "away from zero. A `balance` scales b's rows and columns, and has the terms paired.",
       .type_rule = matmul_type,
       .flops = matmul_flops},
      {.name = "packed_matmul",
       .op_class = OpClass::Contraction,
       .summary =
           "(x, words, scales, zero_points?, bits) [..., M, K] times a [K, N] matrix of (code - zero_point) "
           "* scale. An int32 word holds the signed codes of neighbouring rows, the first in its lowest "
           "bits. Scales and zero points are [groups, N].",
       .type_rule = packed_matmul_type,
       .flops = matmul_flops},
      {.name = kGatherMatmul,
       .op_class = OpClass::Contraction,
       .summary =
           "(x, matrices, picks, wide?, padded_terms?, tf32?) Row i of [M, K] times matrix picks[i] of "
           "[G, K, N]. A pick out of range counts as the nearest. The rest is as in matmul.",
       .type_rule = gather_matmul_type,
       .flops = matmul_flops},
      {.name = "conv2d",
       .op_class = OpClass::Contraction,
       .summary = "(x, weight, bias?, transformed or balance?, stride, padding, dilation, groups, wide?, "
                  "padded_terms?, tf32?, padding_value?, winograd?, paired?) x is [N,C,H,W], and padding is "
                  "[top,left,bottom,right]. "
                  "Dtypes, `wide`, `padded_terms` and `tf32` are as in matmul. With `winograd`, a tile's "
                  "side, it also takes the filters at its points, of which a side of 2 may have only nine. "
                  "With `paired`, it takes a balance as matmul does.",
       .type_rule = conv2d_type,
       .flops = conv2d_flops},
  };
}

}  // namespace spanlight
