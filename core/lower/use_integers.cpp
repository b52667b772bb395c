// A quantized file spells each product as floats: dequantize, some views, and then matmul or conv2d. This
// moves the product in front of the dequantize, where it reads the codes themselves. That is right where one
// scale holds for a whole sum, or, in a `packed_matmul`, for a run of its terms.
#include <algorithm>
#include <array>

#include "core/lower/quantized_products.h"
#include "core/ops/gather_matmul.h"
#include "core/ops/window.h"
#include "core/passes/rewriter.h"

namespace spanlight {
namespace {

using enum DType;

/// One factor of an axis's length. The axis counts through its factors as a number does through its digits.
struct Factor {
  int64_t length = 1;
  /// Whether the scale or the zero point changes along it.
  bool varies = false;
};

/// The factors of each axis, the outermost first. Views regroup and reorder them.
using Factors = std::vector<std::vector<Factor>>;

/// Nothing where an axis would end in the middle of a factor.
std::optional<Factors> reshaped(const Factors& before, const Shape& shape) {
  std::vector<Factor> left_over;
  for (const std::vector<Factor>& axis : before) left_over.insert(left_over.end(), axis.begin(), axis.end());
  Factors after(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    for (int64_t missing = shape[axis]; missing > 1;) {
      Factor& factor = left_over.back();
      const int64_t taken = std::min(factor.length, missing);
      if (std::max(factor.length, missing) % taken != 0) return std::nullopt;
      after[axis].insert(after[axis].begin(), {taken, factor.varies});
      missing /= taken;
      factor.length /= taken;
      if (factor.length == 1) left_over.pop_back();
    }
  }
  return after;
}

/// What a float value is made from, as (codes - zero_point) * scale.
struct Dequantization {
  Value codes;
  std::optional<Value> scale;
  std::optional<Value> zero_point;
  bool fits_four_bits = false;
};

/// The integers that a value is a cast of.
std::optional<Value> match_integers(Rewriter& rewriter, Value value) {
  const Node* cast = rewriter.match(value, "cast");
  return cast && is_integer(rewriter.type(cast->inputs[0]).dtype) ? std::optional(cast->inputs[0])
                                                                  : std::nullopt;
}

/// `cast(codes)` or `cast(codes) - cast(zero_point)`.
std::optional<Dequantization> match_steps(Rewriter& rewriter, Value value) {
  const Node* difference = rewriter.match(value, "sub");
  const std::optional<Value> codes = match_integers(rewriter, difference ? difference->inputs[0] : value);
  if (!codes) return std::nullopt;
  if (!difference) return Dequantization{*codes};
  const std::optional<Value> zero_point = match_integers(rewriter, difference->inputs[1]);
  return zero_point ? std::optional(Dequantization{*codes, {}, zero_point}) : std::nullopt;
}

/// The op itself, the arithmetic that `run_decompositions` makes of it, or a cast alone, whose scale is 1.
std::optional<Dequantization> match_dequantization(Rewriter& rewriter, Value value) {
  if (const Node* node = rewriter.match(value, "dequantize")) {
    const Attribute* least = node->attributes.find("min");
    const Attribute* most = node->attributes.find("max");
    return Dequantization{node->inputs[0], node->inputs[1],
                          node->inputs.size() > 2 ? std::optional(node->inputs[2]) : std::nullopt,
                          least && most && least->integer() >= -8 && most->integer() <= 7};
  }
  const Node* product = rewriter.match(value, "mul");
  if (!product) {
    const std::optional<Value> codes = match_integers(rewriter, value);
    return codes ? std::optional(Dequantization{*codes}) : std::nullopt;
  }
  std::optional<Dequantization> steps = match_steps(rewriter, product->inputs[0]);
  if (!steps || rewriter.shape(steps->codes) != product->type().shape) return std::nullopt;
  steps->scale = product->inputs[1];
  return steps;
}

/// An operand of a product that is views of dequantized bytes.
class DequantizedOperand {
 public:
  static std::optional<DequantizedOperand> match(Rewriter& rewriter, Value value) {
    if (rewriter.type(value).elements() == 0) return std::nullopt;
    DequantizedOperand operand(rewriter.build());
    const bool is_rounded = rewriter.type(value).dtype != Float32;
    while (const Node* step = match_view_or_rounding(rewriter, value)) {
      if (!step->is("cast")) operand.views_.insert(operand.views_.begin(), step);
      value = step->inputs[0];
    }
    const std::optional<Dequantization> source = match_dequantization(rewriter, value);
    if (!source) return std::nullopt;
    operand.source_ = *source;
    if (operand.dtype() != Int8 && operand.dtype() != UInt8) return std::nullopt;
    // A 16-bit model rounds each scaled code, and a product of the codes does not. That is no further from
    // the true sum, but it would tip a later step, such as the next layer's quantize.
    if (is_rounded && operand.has_scale() && rewriter.reaches(Magnifier::Step)) return std::nullopt;
    return operand.trace_factors() ? std::optional(operand) : std::nullopt;
  }

  DType dtype() const { return build_->dtype(source_.codes); }
  bool has_scale() const { return source_.scale.has_value(); }
  bool has_zero_point() const {
    if (!source_.zero_point) return false;
    const Attribute* number = build_->producer(*source_.zero_point).uniform_value();
    return number == nullptr || number->integer() != 0;
  }
  bool has_literal_zero_point() const {
    return !has_zero_point() || build_->producer(*source_.zero_point).uniform_value() != nullptr;
  }
  /// Whether the codes are a weight, perhaps behind views.
  bool is_weight() const {
    const Node* node = &build_->producer(source_.codes);
    while (node->is("reshape") || node->is("transpose")) node = &build_->producer(node->inputs[0]);
    return node->is("constant");
  }
  bool fits_four_bits() const { return source_.fits_four_bits; }

  /// How many neighbours along an axis share their scale and zero point.
  int64_t group_along(int64_t axis) const {
    int64_t group = 1;
    for (auto factor = factors_[axis].rbegin(); factor != factors_[axis].rend() && !factor->varies; ++factor)
      group *= factor->length;
    return group;
  }
  bool is_uniform_along(int64_t axis) const { return std::ranges::none_of(factors_[axis], &Factor::varies); }

  Value codes() const { return through_views(source_.codes); }
  /// Each has the operand's axes, with one element for each group along them, or is 0-d.
  Value scale() const { return parameter(source_.scale.value()); }
  std::optional<Value> zero_point() const {
    return has_zero_point() ? std::optional(parameter(*source_.zero_point)) : std::nullopt;
  }

 private:
  explicit DequantizedOperand(Builder& build) : build_(&build) {}

  static const Node* match_view_or_rounding(Rewriter& rewriter, Value value) {
    if (const Node* cast = rewriter.match(value, "cast"))
      return rewriter.type(cast->inputs[0]).dtype == Float32 && compute_type(cast->type().dtype) == Float32
                 ? cast
                 : nullptr;
    const Node* view = rewriter.match(value, "reshape");
    return view ? view : rewriter.match(value, "transpose");
  }

  bool trace_factors() {
    const Shape& shape = build_->shape(source_.codes);
    Shape parameters(shape.size(), 1);
    for (const std::optional<Value>& parameter : {source_.scale, source_.zero_point}) {
      if (parameter) parameters = broadcast_shapes(parameters, build_->shape(*parameter));
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      factors_.emplace_back();
      if (shape[axis] > 1) factors_.back().push_back({shape[axis], parameters[axis] > 1});
    }
    for (const Node* view : views_) {
      std::optional<Factors> next = Factors{};
      if (view->is("reshape")) {
        next = reshaped(factors_, view->type().shape);
      } else {
        for (const int64_t axis : view->attributes["order"].integers()) next->push_back(factors_[axis]);
      }
      if (!next) return false;
      factors_ = *std::move(next);
    }
    return true;
  }

  Value through_views(Value value) const {
    for (const Node* view : views_) value = build_->op(view->op_name(), {value}, view->attributes);
    return value;
  }

  Value parameter(Value value) const {
    if (const Attribute* number = build_->producer(value).uniform_value())
      return build_->literal(*number, build_->dtype(value));
    if (build_->type(value).elements() == 1) return build_->reshape(value, {});
    const Value spread = through_views(build_->broadcast(value, build_->shape(source_.codes)));
    Shape shape = build_->shape(spread);
    Shape steps;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
      shape[axis] /= steps.emplace_back(group_along(axis));
    return build_->op("slice", {spread}, {{"start", Shape(shape.size())}, {"step", steps}, {"shape", shape}});
  }

  Builder* build_;
  Dequantization source_;
  /// From the source to the product.
  std::vector<const Node*> views_;
  Factors factors_;
};

/// Whether each element of a product's result has one scale from its right operand.
bool has_scale_by_column(const Builder& build, const Node& product, const DequantizedOperand& right) {
  const Shape& shape = build.shape(product.inputs[1]);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const bool is_summed = product.is("conv2d") ? axis > 0 : axis == right_sum_axis(build, product);
    if (!right.is_uniform_along(axis) && (is_summed || right.group_along(axis) > 1)) return false;
  }
  return true;
}

Value column_scale(Builder& build, const Node& product, const DequantizedOperand& right) {
  if (!right.has_scale()) return build.literal(1, Float32);
  const Value scale = right.scale();
  const bool is_by_filter = product.is("conv2d") && build.type(scale).rank() > 0;
  return is_by_filter ? build.reshape(scale, {build.type(scale).elements(), 1, 1}) : scale;
}

bool suits_integers(const Builder& build, const Node& product, const DequantizedOperand& left) {
  if (!left.has_scale() || sum_length(build, product) > kLongestIntegerSum) return false;
  const bool is_convolution = product.is("conv2d");
  for (int64_t axis = 0; axis < build.type(product.inputs[0]).rank(); ++axis) {
    const bool may_vary =
        !is_convolution && axis != left_sum_axis(build, product) && left.group_along(axis) == 1;
    if (!may_vary && !left.is_uniform_along(axis)) return false;
  }
  if (!is_convolution) return true;
  const int64_t groups = product.attributes["groups"].integer();
  return has_wide_groups(build.shape(product.inputs[1]), groups) && left.has_literal_zero_point();
}

/// For a matrix with a zero point, or with a scale for each run of rows.
Replacement in_words(Builder& build, const Node& product, const DequantizedOperand& right) {
  const Shape& shape = build.shape(product.inputs[1]);
  if (product.is("conv2d") || shape.size() != 2 || !right.has_scale() || !right.is_weight()) return {};
  const int64_t bits = right.fits_four_bits() ? 4 : 8;
  const int64_t group = right.group_along(0);
  const bool is_by_column = right.is_uniform_along(1) || right.group_along(1) == 1;
  if (group * bits % 32 != 0 || !is_by_column) return {};
  const auto by_group = [&](Value parameter) {
    return build.broadcast(parameter, {shape[0] / group, shape[1]});
  };
  Quantized weight{right.codes(), by_group(right.scale()), right.zero_point()};
  if (right.dtype() == UInt8) {
    // Flipping the top bit makes a signed code that is 128 lower.
    const Value zero = weight.zero_point ? build.cast(*weight.zero_point, Int32) : build.literal(0, Int32);
    const int64_t shift = bits == 8 ? 128 : 0;
    weight.codes = build.op("xor", {weight.codes, build.literal(shift, UInt8)});
    weight.zero_point = build.op("sub", {zero, build.literal(shift, Int32)});
  }
  if (weight.zero_point) weight.zero_point = by_group(*weight.zero_point);
  return packed_product(build, product.inputs[0], weight, bits);
}

/// The product's result in float32.
Replacement product_of_codes(Rewriter& rewriter, const Node& product) {
  Builder& build = rewriter.build();
  const auto right = DequantizedOperand::match(rewriter, product.inputs[1]);
  if (!right) return {};
  const bool is_plain =
      right->dtype() == Int8 && !right->has_zero_point() && has_scale_by_column(build, product, *right);
  if (!is_plain) return in_words(build, product, *right);

  const auto left = DequantizedOperand::match(rewriter, product.inputs[0]);
  if (left && suits_integers(build, product, *left)) {
    return integer_product(build, product, {left->codes(), left->scale(), left->zero_point()},
                           {right->codes(), column_scale(build, product, *right)});
  }
  if (!right->is_weight()) return {};
  if (const Replacement packed = right->fits_four_bits() ? in_words(build, product, *right) : std::nullopt)
    return packed;
  return product_by_codes(
      build, product, product.inputs[0], right->codes(),
      right->has_scale() ? std::optional(column_scale(build, product, *right)) : std::nullopt);
}

Replacement multiply_codes(Rewriter& rewriter, const Node& product) {
  const bool is_product = product.is("matmul") || product.is(kGatherMatmul) || product.is("conv2d");
  if (!is_product || compute_type(rewriter.type(product.inputs[1]).dtype) != Float32) return {};
  const Replacement sums = product_of_codes(rewriter, product);
  return sums ? Replacement(rewriter.build().cast(*sums, product.type().dtype)) : std::nullopt;
}

/// A product of two int8 matrices, as `torch._int_mm` gives it.
Replacement make_left_unsigned(Rewriter& rewriter, const Node& product) {
  if (!product.is("matmul") || product.type().dtype != Int32 ||
      rewriter.type(product.inputs[0]).dtype != Int8)
    return {};
  Builder& build = rewriter.build();
  const auto [sums, excess] =
      integer_sums(build, product, product.inputs[0], std::nullopt, product.inputs[1]);
  return build.op("sub", {sums, excess.value()});
}

}  // namespace

Graph use_integers(const Graph& graph, PassContext& context) {
  return rewrite(graph, context, std::array<Rule, 2>{multiply_codes, make_left_unsigned});
}

}  // namespace spanlight
