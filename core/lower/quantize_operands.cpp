#include "core/lower/quantize_operands.h"

#include <algorithm>
#include <cmath>

namespace spanlight {
namespace {

using enum DType;

constexpr int64_t kMostSigned = 127;
constexpr int64_t kMostUnsigned = 255;
/// Keeps the reciprocal of a scale finite where all the values are 0.
constexpr double kLeastScale = 1e-30;

/// The scale at which the largest magnitude is the last step.
Value symmetric_scale(Builder& build, Value largest) {
  const Value scale = build.op("div", {largest, build.literal(kMostSigned, Float32)});
  return build.op("clamp", {scale}, {{"min", kLeastScale}});
}

/// The largest magnitude of each. This kernel and the next widen for themselves, so that no float32 copy is
/// stored.
Value largest_in_rows(Builder& build, Value x) {
  const Attributes over_row{{"axes", Axes{build.type(x).rank() - 1}}, {"keep", true}};
  return build.op("max", {build.op("abs", {build.cast(x, Float32)})}, over_row);
}

std::vector<Value> operands_of(const Quantized& quantized) {
  std::vector<Value> operands{quantized.codes, quantized.scale};
  if (quantized.zero_point) operands.push_back(*quantized.zero_point);
  return operands;
}

/// `floats.codes` holds what is to be quantized.
Value codes_of(Builder& build, const Quantized& floats, DType dtype, int64_t least, int64_t most) {
  return build.op("quantize", operands_of(floats), {{"dtype", dtype}, {"min", least}, {"max", most}});
}

}  // namespace

Quantized quantize_by_column(Builder& build, const Node& product, Value weight) {
  const Value floats = build.cast(weight, Float32);
  const Value scale = symmetric_scale(build, reduce_weight(build, product, "max", build.op("abs", {floats})));
  const Value by_filter =
      product.is("conv2d") ? build.reshape(scale, {build.shape(weight)[0], 1, 1, 1}) : scale;
  return {codes_of(build, {floats, by_filter}, Int8, -kMostSigned, kMostSigned), scale};
}

int64_t four_bit_group(int64_t depth) {
  // With 64, the scales add a sixteenth to the codes.
  for (const int64_t group : {64, 96, 80, 48, 32}) {
    if (depth % group == 0) return group;
  }
  return 0;
}

Quantized quantize_in_groups(Builder& build, Value matrix) {
  constexpr int64_t kLeast = -8;
  const Shape& shape = build.shape(matrix);
  const int64_t group = four_bit_group(shape[0]);
  const Value floats = build.reshape(build.cast(matrix, Float32), {shape[0] / group, group, shape[1]});
  const Attributes over_group{{"axes", Axes{1}}, {"keep", true}};
  const Value highest = build.op("max", {floats}, over_group);
  const Value lowest = build.op("min", {floats}, over_group);
  // The grid reaches further below zero than above, so the scale's sign puts the largest magnitude there.
  const Value is_highest_largest = build.op("gt", {highest, build.op("neg", {lowest})});
  const Value extreme = build.op("where", {is_highest_largest, highest, lowest});
  const Value exact = build.op("div", {extreme, build.literal(kLeast, Float32)});
  const Value least = build.literal(kLeastScale, Float32);
  const Value is_zero = build.op("lt", {build.op("abs", {exact}), least});
  const Value scale = build.cast(build.op("where", {is_zero, least, exact}), BFloat16);
  return {build.reshape(codes_of(build, {floats, scale}, Int8, kLeast, -kLeast - 1), shape),
          build.reshape(scale, {shape[0] / group, shape[1]})};
}

Quantized quantize_by_row(Builder& build, Value x) {
  const Value scale = symmetric_scale(build, largest_in_rows(build, x));
  const Value zero_point = build.literal(kMostSigned + 1, Int32);
  return {codes_of(build, {build.cast(x, Float32), scale, zero_point}, UInt8, 1, kMostUnsigned), scale,
          zero_point};
}

Quantized quantize_skewed_rows(Builder& build, Value x, double least) {
  const Value above = largest_in_rows(build, x);
  const Value below = build.op("clamp", {above}, {{"max", -least}});
  const Value step =
      build.op("div", {build.op("add", {above, below}), build.literal(kMostUnsigned, Float32)});
  const Value scale = build.op("clamp", {step}, {{"min", kLeastScale}});
  // From the scale alone, so that the first kernel has one result. A row that never reaches `least` is
  // centred.
  const Value reach = build.broadcast(build.literal(-least, Float32), build.shape(scale));
  const Value zero_point = build.cast(codes_of(build, {reach, scale}, UInt8, 0, kMostSigned + 1), Int32);
  return {codes_of(build, {build.cast(x, Float32), scale, zero_point}, UInt8, 0, kMostUnsigned), scale,
          zero_point};
}

Grid Grid::over(ValueRange range) {
  const double low = std::min(range.low, 0.0);
  const double extent = std::max(range.high, 0.0) - low;
  // Samples that are all zero say nothing of other inputs.
  const double scale =
      extent > 0 ? static_cast<float>(std::max(extent / kMostUnsigned, kLeastScale)) : 1.0 / kMostUnsigned;
  return {scale, std::min<int64_t>(std::llround(-low / scale), kMostUnsigned)};
}

Quantized Grid::of(Builder& build, Value codes) const {
  return {codes, build.literal(scale, Float32),
          zero_point != 0 ? std::optional(build.literal(zero_point, Int32)) : std::nullopt};
}

Value Grid::quantize(Builder& build, Value x) const {
  return codes_of(build, of(build, build.cast(x, Float32)), UInt8, 0, kMostUnsigned);
}

Value Grid::dequantize(Builder& build, Value codes) const {
  return build.op("dequantize", operands_of(of(build, codes)));
}

}  // namespace spanlight
