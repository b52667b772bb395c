// Finds SiLU, GELU, norms, safe softmax and attention where a model or an export spells them out.
//
// Each rule starts at the last node of a pattern and matches backwards. Models write one product in many
// orders, as `0.5 * x * g` or `x * (g / 2)`, so a tree of multiplications is first flattened into one number
// and a list of factors. Numbers such as 1/sqrt(2) match to within rounding.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/passes/picked_matrices.h"
#include "core/passes/rewriter.h"

namespace spanlight {
namespace {

/// Only float32 and float64 are matched: one op rounds less often than its parts, which would show in 16
/// bits.
bool is_wide_float(const Node& node) {
  return node.type().dtype == DType::Float32 || node.type().dtype == DType::Float64;
}

/// Whether `value` is within two roundings in `dtype` of `wanted`.
bool is_about(double value, double wanted, DType dtype) {
  const double epsilon = dtype == DType::Float64 ? std::numeric_limits<double>::epsilon()
                                                 : std::numeric_limits<float>::epsilon();
  return std::abs(value - wanted) <= 2 * epsilon * std::abs(wanted);
}

std::optional<double> scalar(const Rewriter& rewriter, Value value) {
  return rewriter.type(value).rank() == 0 ? rewriter.number(value) : std::nullopt;
}

/// The x and the c of `x + c`, where c is a number.
std::optional<std::pair<Value, double>> match_offset(Rewriter& rewriter, Value value) {
  const Node* sum = rewriter.match(value, "add");
  if (!sum) return {};
  for (size_t side = 0; side < 2; ++side) {
    if (const auto offset = scalar(rewriter, sum->inputs[side]))
      return std::pair(sum->inputs[1 - side], *offset);
  }
  return {};
}

/// A value as a number times other values.
struct Product {
  DType dtype;
  double scale = 1;
  std::vector<Value> factors;
  /// Whether its numbers enlarge and shrink it. With both, a step may overflow or vanish where one
  /// multiplication by `scale` does not.
  bool enlarges = false;
  bool shrinks = false;

  void scale_by(double number) {
    scale *= number;
    enlarges = enlarges || std::abs(number) > 1;
    shrinks = shrinks || std::abs(number) < 1;
  }

  /// Whether one multiplication by `scale` does what its numbers do.
  bool has_one_scale() const {
    const bool fits =
        dtype == DType::Float64 ? std::isnormal(scale) : std::isnormal(static_cast<float>(scale));
    return fits && !(enlarges && shrinks);
  }

  bool is(double wanted, const std::vector<Value>& wanted_factors) const {
    return has_one_scale() && is_about(scale, wanted, dtype) && factors == wanted_factors;
  }
};

Product product_of(Rewriter& rewriter, std::vector<Value> pending) {
  constexpr size_t kMostFactors = 8;
  Product product{.dtype = rewriter.type(pending.front()).dtype};
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    const bool has_room = pending.size() + product.factors.size() < kMostFactors;
    const Node* quotient = rewriter.match_private(value, "div");
    if (const auto number = scalar(rewriter, value)) {
      product.scale_by(*number);
    } else if (const Node* inner = has_room ? rewriter.match_private(value, "mul") : nullptr) {
      pending.insert(pending.end(), inner->inputs.begin(), inner->inputs.end());
    } else if (quotient && scalar(rewriter, quotient->inputs[1])) {
      product.scale_by(1 / *scalar(rewriter, quotient->inputs[1]));
      pending.push_back(quotient->inputs[0]);
    } else {
      product.factors.push_back(value);
    }
  }
  return product;
}

struct Scaled {
  Value value;
  double scale = 1;
};

/// Strips the numbers that multiply a value.
Scaled unscaled(Rewriter& rewriter, Value value) {
  const Product product = product_of(rewriter, {value});
  if (product.factors.size() != 1 || !product.has_one_scale()) return {value};
  return {product.factors[0], product.scale};
}

Replacement silu(Rewriter& rewriter, const Node& node) {
  if (!node.is("mul") || !is_wide_float(node)) return {};
  for (size_t side = 0; side < 2; ++side) {
    const Node* gate = rewriter.match_private(node.inputs[side], "sigmoid");
    if (gate && gate->inputs[0] == node.inputs[1 - side]) return rewriter.build().op("silu", gate->inputs);
  }
  return {};
}

/// Which kind of GELU gates `x` by `1 + curve`, if any.
const char* gelu_kind(Rewriter& rewriter, Value x, Value curve) {
  if (const Node* erf = rewriter.match(curve, "erf")) {
    return product_of(rewriter, erf->inputs).is(1 / std::numbers::sqrt2, {x}) ? "none" : nullptr;
  }
  const Node* tanh = rewriter.match(curve, "tanh");
  if (!tanh) return nullptr;
  const auto [cubic, scale] = unscaled(rewriter, tanh->inputs[0]);
  const Node* sum = rewriter.match(cubic, "add");
  if (!sum || !is_about(scale, std::sqrt(2 / std::numbers::pi), tanh->type().dtype)) return nullptr;
  for (size_t side = 0; side < 2; ++side) {
    if (sum->inputs[side] == x && product_of(rewriter, {sum->inputs[1 - side]}).is(0.044715, {x, x, x}))
      return "tanh";
  }
  return nullptr;
}

Replacement gelu(Rewriter& rewriter, const Node& node) {
  if (!node.is("mul") || !is_wide_float(node)) return {};
  const Product product = product_of(rewriter, node.inputs);
  if (!product.has_one_scale() || product.scale != 0.5 || product.factors.size() != 2) return {};
  for (size_t side = 0; side < 2; ++side) {
    const Value x = product.factors[side];
    const auto gate = match_offset(rewriter, product.factors[1 - side]);
    const char* kind = gate && gate->second == 1 ? gelu_kind(rewriter, x, gate->first) : nullptr;
    if (kind) return rewriter.build().op("gelu", {x}, {{"approximate", kind}});
  }
  return {};
}

/// The x of `x - mean(x)`, where the mean is over `axes`.
std::optional<Value> match_centred(Rewriter& rewriter, Value value, const Attribute& axes) {
  const Node* difference = rewriter.match(value, "sub");
  const Node* mean = difference ? rewriter.match(difference->inputs[1], "mean") : nullptr;
  const bool fits = mean && mean->inputs[0] == difference->inputs[0] && mean->attributes["axes"] == axes &&
                    mean->attributes["keep"].flag();
  return fits ? std::optional(mean->inputs[0]) : std::nullopt;
}

/// `value / sqrt(spread + epsilon)`, where the spread is a variance or a mean square.
Replacement normalise(Rewriter& rewriter, Value value, Value spread, double epsilon) {
  const Node* variance = rewriter.match(spread, "variance");
  const Node* reduction = variance ? variance : rewriter.match(spread, "mean");
  if (!reduction || !reduction->attributes["keep"].flag()) return {};
  const Attribute& axes = reduction->attributes["axes"];
  const Node* square = variance ? nullptr : rewriter.match(reduction->inputs[0], "mul");
  if (variance && variance->attributes["correction"].number() != 0) return {};
  if (!variance && (!square || square->inputs[0] != square->inputs[1])) return {};

  Builder& build = rewriter.build();
  const DType dtype = rewriter.type(value).dtype;
  const Attributes attributes{{"axes", axes}, {"epsilon", epsilon}};
  const std::optional<Value> x = match_centred(rewriter, value, axes);
  if (x && x == (variance ? variance->inputs[0] : match_centred(rewriter, square->inputs[0], axes))) {
    return build.op("layer_norm", {*x, build.literal(1, dtype), build.literal(0, dtype)}, attributes);
  }
  if (square && square->inputs[0] == value)
    return build.op("rms_norm", {value, build.literal(1, dtype)}, attributes);
  return {};
}

Replacement norm(Rewriter& rewriter, const Node& node) {
  if ((!node.is("mul") && !node.is("div")) || !is_wide_float(node)) return {};
  // `x * rsqrt(v)` may have x on either side, and `x / sqrt(v)` only on the left.
  const size_t sides = node.is("mul") ? 2 : 1;
  for (size_t side = 0; side < sides; ++side) {
    const Node* root =
        rewriter.match(node.inputs[1 - side], node.is("mul") ? OpName("rsqrt") : OpName("sqrt"));
    const auto spread = root ? match_offset(rewriter, root->inputs[0]) : std::nullopt;
    if (spread) return normalise(rewriter, node.inputs[side], spread->first, spread->second);
  }
  return {};
}

/// Moves a constant weight or bias into a norm that has none yet.
Replacement norm_affine(Rewriter& rewriter, const Node& node) {
  if ((!node.is("mul") && !node.is("add")) || !is_wide_float(node)) return {};
  for (size_t side = 0; side < 2; ++side) {
    const Node* inner = rewriter.match_private(node.inputs[side], "layer_norm");
    if (!inner && node.is("mul")) inner = rewriter.match_private(node.inputs[side], "rms_norm");
    if (!inner || inner->type() != node.type() || !rewriter.is_constant(node.inputs[1 - side])) continue;
    std::vector<Value> operands = inner->inputs;
    const bool has_bias = operands.size() > 2 && rewriter.number(operands[2]) != 0;
    const bool would_replace_weight = node.is("mul") && rewriter.number(operands[1]) != 1;
    if (has_bias || would_replace_weight) continue;
    operands[node.is("mul") ? 1 : 2] = node.inputs[1 - side];
    return rewriter.build().op(inner->op_name(), operands, inner->attributes);
  }
  return {};
}

/// `where(not any(x != -inf), 0, softmax(x))`
Replacement safe_softmax(Rewriter& rewriter, const Node& node) {
  constexpr double kMasked = -std::numeric_limits<double>::infinity();
  if (!node.is("where") || scalar(rewriter, node.inputs[1]) != 0) return {};
  const Node* softmax = rewriter.match_private(node.inputs[2], "softmax");
  const Node* all_masked = softmax ? rewriter.match(node.inputs[0], "not") : nullptr;
  const Node* any_unmasked = all_masked ? rewriter.match(all_masked->inputs[0], "max") : nullptr;
  const Node* is_unmasked = any_unmasked ? rewriter.match(any_unmasked->inputs[0], "not") : nullptr;
  const Node* is_masked = is_unmasked ? rewriter.match(is_unmasked->inputs[0], "eq") : nullptr;
  if (!is_masked || is_masked->inputs[0] != softmax->inputs[0] ||
      scalar(rewriter, is_masked->inputs[1]) != kMasked)
    return {};
  if (any_unmasked->attributes["axes"] != softmax->attributes["axes"] ||
      !any_unmasked->attributes["keep"].flag())
    return {};
  return rewriter.build().op("softmax", softmax->inputs,
                             {{"axes", softmax->attributes["axes"]}, {"safe", true}});
}

/// Each scale stays on its side of the product, since a model puts it before to keep the scores in range.
Replacement attention(Rewriter& rewriter, const Node& node) {
  if (!node.is("matmul") || !is_wide_float(node)) return {};
  const Node* softmax = rewriter.match_private(node.inputs[0], "softmax");
  if (!softmax || softmax->attributes["axes"].integers() != Axes{softmax->type().rank() - 1}) return {};
  const Node* masked = rewriter.match_private(softmax->inputs[0], "add");
  const auto [scores, scale] = unscaled(rewriter, masked ? masked->inputs[0] : softmax->inputs[0]);
  const Node* product = rewriter.match_private(scores, "matmul");
  if (!product || product->type() != softmax->type()) return {};

  const auto [query, query_scale] = unscaled(rewriter, product->inputs[0]);
  auto [key, key_scale] = unscaled(rewriter, product->inputs[1]);
  const Node* transpose = rewriter.match(key, "transpose");
  Axes order = transpose ? transpose->attributes["order"].integers() : rewriter.type(key).order();
  std::swap(order.end()[-1], order.end()[-2]);
  key = rewriter.build().transpose(transpose ? transpose->inputs[0] : key, order);
  std::vector<Value> operands{query, key, node.inputs[1]};
  if (masked) operands.push_back(masked->inputs[1]);
  Attributes attributes{{"scale", scale}, {"safe", softmax->attributes["safe"]}};
  if (query_scale != 1) attributes.set("query_scale", query_scale);
  if (key_scale != 1) attributes.set("key_scale", key_scale);
  return rewriter.build().op("attention", operands, attributes);
}

constexpr std::array kRules{
    silu, gelu, norm, norm_affine, safe_softmax, attention, recognise_picked_matrices};

}  // namespace

Graph recognise(const Graph& graph, PassContext& context) { return rewrite(graph, context, kRules); }

}  // namespace spanlight
