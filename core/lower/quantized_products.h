// Writes a matmul or a convolution on quantized operands, whether the file or a rule has quantized them.
#pragma once

#include <optional>

#include "core/ops/builder.h"

namespace spanlight {

/// It stands for (codes - zero_point) * scale. The scale and the zero point broadcast to the product's
/// result.
struct Quantized {
  Value codes;
  Value scale;
  std::optional<Value> zero_point;
};

/// The axis that a product sums over, in each operand: a convolution's channels.
int64_t left_sum_axis(const Builder& build, const Node& product);
int64_t right_sum_axis(const Builder& build, const Node& product);
/// How many terms each of its sums has.
int64_t sum_length(const Builder& build, const Node& product);

/// Sums of more products of bytes could overflow int32.
inline constexpr int64_t kLongestIntegerSum = 65'000;

/// Applies `reduction` over all that `product` sums in `weight`, which has the shape of its right operand.
/// The result broadcasts to the product's.
Value reduce_weight(Builder& build, const Node& product, OpName reduction, Value weight);

/// `product` on other operands, with float32 or int32 sums, and without a convolution's bias. The sum is
/// padded with zeros to whole words of the operands.
Value product_on(Builder& build, const Node& product, Value left, Value right, const Attributes& more = {});
/// Adds a convolution's bias, if it has one, to its float32 result.
Value with_bias(Builder& build, const Node& product, Value result);

/// The int32 sums of uint8 or int8 codes times int8 codes, and what the left one's zero point adds to each.
struct IntegerSums {
  Value sums;
  std::optional<Value> excess;
};

/// The right operand has no zero point. Where a convolution is padded, the left one's must be a literal.
IntegerSums integer_sums(Builder& build, const Node& product, Value left,
                         std::optional<Value> left_zero_point, Value right);
/// The float32 result of `product` from such sums.
Value integer_product(Builder& build, const Node& product, const Quantized& left, const Quantized& right);

/// The float32 result of a `product` of floats by int8 codes that have no zero point.
Value product_by_codes(Builder& build, const Node& product, Value left, Value codes,
                       std::optional<Value> scale);

/// The float32 product of floats by [K, N] codes that fit `bits`, whose scales and zero points are [groups,
/// N].
Value packed_product(Builder& build, Value left, const Quantized& right, int64_t bits);

}  // namespace spanlight
