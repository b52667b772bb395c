#include "core/lower/quantized_products.h"

#include "core/ops/gather_matmul.h"
#include "core/target/micro_kernels.h"

namespace spanlight {
namespace {

using enum DType;

constexpr int64_t kWordBits = 32;

Value padded_to_multiple(Builder& build, Value value, int64_t axis, int64_t multiple) {
  const Shape& shape = build.shape(value);
  const Shape before(shape.size());
  Shape after(shape.size());
  after[axis] = (multiple - (shape[axis] % multiple)) % multiple;
  return after == before ? value
                         : build.op("pad", {value}, {{"before", before}, {"after", after}, {"value", 0}});
}

Value dequantize(Builder& build, Value codes, Value scale, std::optional<Value> zero_point) {
  std::vector<Value> operands{codes, scale};
  if (zero_point) operands.push_back(*zero_point);
  return build.op("dequantize", std::move(operands));
}

std::optional<int64_t> literal_of(const Builder& build, Value value) {
  const Attribute* number = build.producer(value).uniform_value();
  return number ? std::optional(number->integer()) : std::nullopt;
}

/// A number for each column of the right operand, as one that broadcasts to the product's result.
Value for_result(Builder& build, const Node& product, Value by_column) {
  const Shape& shape = build.shape(by_column);
  if (!product.is(kGatherMatmul) || shape.size() < 3) return by_column;
  const Value by_matrix = build.reshape(by_column, {shape[0], shape[2]});
  if (shape[0] == 1) return by_matrix;
  const Value picks = build.op("clamp", {product.inputs[2]}, {{"min", 0}, {"max", shape[0] - 1}});
  return build.op("gather", {by_matrix, picks}, {{"axis", 0}, {"wrap", false}});
}

}  // namespace

int64_t left_sum_axis(const Builder& build, const Node& product) {
  return product.is("conv2d") ? 1 : build.type(product.inputs[0]).rank() - 1;
}

int64_t right_sum_axis(const Builder& build, const Node& product) {
  return product.is("conv2d") ? 1 : build.type(product.inputs[1]).rank() - 2;
}

int64_t sum_length(const Builder& build, const Node& product) {
  const Shape& right = build.shape(product.inputs[1]);
  return product.is("conv2d") ? right[1] * right[2] * right[3] : right.end()[-2];
}

Value reduce_weight(Builder& build, const Node& product, OpName reduction, Value weight) {
  const bool is_convolution = product.is("conv2d");
  const Axes axes = is_convolution ? Axes{1, 2, 3} : Axes{right_sum_axis(build, product)};
  const Value reduced = build.op(reduction, {weight}, {{"axes", axes}, {"keep", true}});
  return is_convolution ? build.reshape(reduced, {build.shape(weight)[0], 1, 1}) : reduced;
}

Value product_on(Builder& build, const Node& product, Value left, Value right, const Attributes& more) {
  const bool has_groups = product.is("conv2d") && product.attributes["groups"].integer() > 1;
  // A GPU fills the last word of a row as it reads it.
  const bool needs_no_words = has_groups || (!product.is("conv2d") && !product.device.is_host());
  const int64_t word = needs_no_words ? 1 : interleave_for(build.dtype(left), build.dtype(right));
  Attributes attributes = product.attributes;
  for (const auto& [name, value] : more) attributes.set(name, value);
  if (build.dtype(left) != Float32) attributes.set("wide", true);
  if (const int64_t rest = build.shape(left)[left_sum_axis(build, product)] % word; rest > 0)
    attributes.set("padded_terms", word - rest);
  std::vector<Value> operands{padded_to_multiple(build, left, left_sum_axis(build, product), word),
                              padded_to_multiple(build, right, right_sum_axis(build, product), word)};
  if (product.is(kGatherMatmul)) operands.push_back(product.inputs[2]);
  return build.op(product.op_name(), std::move(operands), std::move(attributes));
}

Value with_bias(Builder& build, const Node& product, Value result) {
  if (!product.is("conv2d") || product.inputs.size() < 3) return result;
  const Value bias = build.cast(product.inputs[2], Float32);
  return build.op("add", {result, build.reshape(bias, {build.shape(bias)[0], 1, 1})});
}

IntegerSums integer_sums(Builder& build, const Node& product, Value left,
                         std::optional<Value> left_zero_point, Value right) {
  std::optional<int64_t> known_zero = left_zero_point ? literal_of(build, *left_zero_point) : 0;
  std::optional<Value> zero = known_zero ? std::nullopt : std::optional(build.cast(*left_zero_point, Int32));
  if (build.dtype(left) == Int8) {
    // The instructions multiply unsigned bytes by signed ones, so the codes and their zero move up together.
    constexpr int64_t kShift = 128;
    left = build.op("add", {build.cast(left, UInt8), build.literal(kShift, UInt8)});
    if (known_zero) {
      *known_zero += kShift;
    } else {
      zero = build.op("add", {*zero, build.literal(kShift, Int32)});
    }
  }
  Attributes padding;
  if (known_zero.value_or(0) != 0) {
    zero = build.literal(*known_zero, Int32);
    if (product.is("conv2d")) padding.set("padding_value", *known_zero);
  }
  const Value sums = product_on(build, product, left, right, padding);
  // After the product, so that its epilogue can compute an excess that differs by row.
  if (!zero) return {sums, std::nullopt};
  const Value column_sums = reduce_weight(build, product, "sum", build.cast(right, Int32));
  return {sums, build.op("mul", {for_result(build, product, column_sums), *zero})};
}

bool is_scaled_by_row(Builder& build, const Quantized& left) {
  const Shape& codes = build.shape(left.codes);
  return !build.shape(left.scale).empty() && build.type(left.codes).elements() == codes.back();
}

Value integer_product(Builder& build, const Node& product, const Quantized& left, const Quantized& right) {
  const Value left_scale = build.cast(left.scale, Float32);
  const Value right_scale = build.cast(right.scale, Float32);
  // A scale by row and one by column would make a matrix, and for a single row a kernel of its own.
  const bool has_one_left_scale = build.type(left_scale).elements() == 1 && !is_scaled_by_row(build, left);
  const Value scale = has_one_left_scale ? build.op("mul", {right_scale, left_scale}) : right_scale;
  const auto [sums, excess] = integer_sums(build, product, left.codes, left.zero_point, right.codes);
  const Value result = dequantize(build, sums, for_result(build, product, scale), excess);
  return with_bias(build, product, has_one_left_scale ? result : build.op("mul", {result, left_scale}));
}

Value product_by_codes(Builder& build, const Node& product, Value left, Value codes,
                       std::optional<Value> scale) {
  const Value sums = product_on(build, product, build.cast(left, Float32), codes);
  if (scale) scale = for_result(build, product, build.cast(*scale, Float32));
  return with_bias(build, product, scale ? build.op("mul", {sums, *scale}) : sums);
}

Value packed_product(Builder& build, Value left, const Quantized& right, int64_t bits) {
  const Shape& shape = build.shape(right.codes);
  const int64_t codes_in_word = kWordBits / bits;
  const Value codes =
      build.reshape(build.cast(right.codes, Int32), {shape[0] / codes_in_word, codes_in_word, shape[1]});
  const Value places =
      build.op("arange", {}, {{"start", 0}, {"step", bits}, {"length", codes_in_word}, {"dtype", Int32}});
  const Value fields =
      build.op("and", {codes, build.literal((int64_t{1} << static_cast<uint64_t>(bits)) - 1, Int32)});
  const Value shifted = build.op("shift_left", {fields, build.reshape(places, {codes_in_word, 1})});
  const Value words = build.op("sum", {shifted}, {{"axes", Axes{1}}, {"keep", false}});
  const DType scale_dtype = build.dtype(right.scale);
  std::vector<Value> operands{build.cast(left, Float32), words,
                              build.cast(right.scale, scale_dtype == Float64 ? Float32 : scale_dtype)};
  if (right.zero_point) operands.push_back(*right.zero_point);
  return build.op("packed_matmul", std::move(operands), {{"bits", bits}});
}

}  // namespace spanlight
