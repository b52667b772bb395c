// Algebraic and structural simplifications, each a rule that `rewrite` applies until none fits.
#include <algorithm>
#include <array>
#include <cmath>

#include "core/ops/op.h"
#include "core/passes/rewriter.h"

namespace spanlight {
namespace {

/// An op that hands on its first operand as it is.
Replacement drop_identity(Rewriter& rewriter, const Node& node) {
  if (node.inputs.empty() || rewriter.type(node.inputs[0]) != node.type()) return {};
  const auto is_forward = [&] { return node.attributes["step"].integers() == Shape(node.type().rank(), 1); };
  const bool is_identity = node.is("reshape") || node.is("broadcast") || node.is("cast") || node.is("pad") ||
                           (node.is("slice") && is_forward()) ||
                           (node.is("concat") && node.inputs.size() == 1);
  return is_identity ? Replacement(node.inputs[0]) : std::nullopt;
}

/// `x * 1` and the like. `x * 0` stays, because of NaN, and so does `x + 0` on floats, because of -0.
Replacement drop_neutral_operand(Rewriter& rewriter, const Node& node) {
  const bool commutes = node.is("mul") || (node.is("add") && !is_float(node.type().dtype));
  if (!commutes && !node.is("div") && !node.is("sub") && !node.is("pow")) return {};
  const double neutral = node.is("add") || node.is("sub") ? 0 : 1;
  const size_t sides = commutes ? 2 : 1;
  for (size_t side = 0; side < sides; ++side) {
    const std::optional<double> other = rewriter.number(node.inputs[1 - side]);
    const bool is_neutral = other == neutral && !std::signbit(*other);
    if (is_neutral && rewriter.type(node.inputs[side]) == node.type()) return node.inputs[side];
  }
  return {};
}

/// The powers that PyTorch too computes without `pow`. A square root is not among them: it differs at -0 and
/// -inf.
Replacement expand_small_power(Rewriter& rewriter, const Node& node) {
  if (!node.is("pow") || rewriter.type(node.inputs[0]) != node.type()) return {};
  const DType dtype = node.type().dtype;
  const Value x = node.inputs[0];
  const std::optional<double> exponent = rewriter.number(node.inputs[1]);
  Builder& build = rewriter.build();
  if (exponent == 2) return build.op("mul", {x, x});
  if (exponent == 3 && dtype == compute_type(dtype)) return build.op("mul", {build.op("mul", {x, x}), x});
  if (exponent == -1 && is_float(dtype)) return build.op("div", {build.literal(1, dtype), x});
  return {};
}

/// A decomposed export flattens the operands of a product and unflattens its result. Multiplying in the
/// result's shape lets those reshapes cancel, and what follows fuse.
Replacement unflatten_matmul(Rewriter& rewriter, const Node& node) {
  if (!node.is("reshape") || node.type().rank() <= rewriter.type(node.inputs[0]).rank()) return {};
  const Node* rounding = rewriter.match_private(node.inputs[0], "cast");
  const Value sum = rounding ? rounding->inputs[0] : node.inputs[0];
  const Node* bias = rewriter.match_private(sum, "add");
  if (bias && rewriter.type(bias->inputs[1]).rank() > 1) return {};
  const Node* product = rewriter.match_private(bias ? bias->inputs[0] : sum, "matmul");
  const Shape& flat = rewriter.shape(node.inputs[0]);
  const Shape& wanted = node.type().shape;
  if (!product || product->type().shape != flat || flat.back() != wanted.back()) return {};

  Shape left = wanted;
  Shape right = rewriter.shape(product->inputs[1]);
  left.back() = right.end()[-2];
  if (right.size() > 2) {
    if (flat.end()[-2] != wanted.end()[-2]) return {};
    right.erase(right.begin(), right.end() - 2);
    right.insert(right.begin(), wanted.begin(), wanted.end() - 2);
  }
  std::vector<Value> operands;
  for (const Shape* shape : {&left, &right}) {
    Value operand = product->inputs[operands.size()];
    if (rewriter.type(operand).elements() != element_count(*shape)) return {};
    if (const Node* flatten = rewriter.match(operand, "reshape")) operand = flatten->inputs[0];
    operands.push_back(rewriter.build().reshape(operand, *shape));
  }
  Value result = rewriter.build().op("matmul", operands, product->attributes);
  if (bias) result = rewriter.build().op("add", {result, bias->inputs[1]});
  return rewriter.build().cast(result, node.type().dtype);
}

Replacement merge_reshapes(Rewriter& rewriter, const Node& node) {
  const Node* inner = node.is("reshape") ? rewriter.match(node.inputs[0], "reshape") : nullptr;
  if (!inner) return {};
  return rewriter.build().reshape(inner->inputs[0], node.type().shape);
}

Replacement merge_transposes(Rewriter& rewriter, const Node& node) {
  const Node* inner = node.is("transpose") ? rewriter.match(node.inputs[0], "transpose") : nullptr;
  if (!inner) return {};
  const Axes first = inner->attributes["order"].integers();
  Axes order = node.attributes["order"].integers();
  for (int64_t& axis : order) axis = first[axis];
  return rewriter.build().transpose(inner->inputs[0], order);
}

/// A view of one repeated number is that number in another shape.
Replacement reshape_fill(Rewriter& rewriter, const Node& node) {
  if (!node.is("reshape") && !node.is("transpose") && !node.is("broadcast") && !node.is("slice")) return {};
  const Node* source = rewriter.match(node.inputs[0], "fill");
  if (!source) source = rewriter.match(node.inputs[0], "constant");
  if (!source || !source->uniform_value()) return {};
  return rewriter.build().fill(*source->uniform_value(), node.type());
}

/// An elementwise op broadcasts by itself, so it needs neither a fill nor a broadcast before it.
Replacement broadcast_implicitly(Rewriter& rewriter, const Node& node) {
  if (node.op->op_class != OpClass::Elementwise) return {};
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    const Node* fill = rewriter.match(node.inputs[index], "fill");
    const Node* spread = rewriter.match(node.inputs[index], "broadcast");
    if (!fill && !spread) continue;
    std::vector<Value> operands = node.inputs;
    Shape shape = fill ? Shape{} : rewriter.shape(spread->inputs[0]);
    for (size_t other = 0; other < operands.size(); ++other) {
      if (other != index) shape = broadcast_shapes(shape, rewriter.shape(operands[other]));
    }
    if (shape != node.type().shape) continue;
    operands[index] =
        fill ? rewriter.build().literal(*fill->uniform_value(), fill->type().dtype) : spread->inputs[0];
    return rewriter.build().op(node.op_name(), operands, node.attributes);
  }
  return {};
}

Replacement drop_empty_parts(Rewriter& rewriter, const Node& node) {
  if (!node.is("concat")) return {};
  std::vector<Value> parts = node.inputs;
  const size_t dropped =
      std::erase_if(parts, [&](Value part) { return rewriter.type(part).elements() == 0; });
  if (dropped == 0 || parts.empty()) return {};
  return parts.size() == 1 ? parts[0] : rewriter.build().op("concat", parts, node.attributes);
}

/// In `x - mean(x)`, all that a constant row leaves is the mean's rounding error, which a norm then
/// magnifies.
Replacement centre_exactly(Rewriter& rewriter, const Node& node) {
  const Node* mean = node.is("sub") ? rewriter.match(node.inputs[1], "mean") : nullptr;
  if (!mean || mean->inputs[0] != node.inputs[0] || mean->attributes.find("corrected")) return {};
  Attributes attributes = mean->attributes;
  attributes.set("corrected", true);
  const Value exact = rewriter.build().op("mean", mean->inputs, attributes);
  return rewriter.build().op("sub", {node.inputs[0], exact});
}

constexpr std::array kRules{
    drop_identity,    drop_neutral_operand, expand_small_power,   unflatten_matmul, merge_reshapes,
    merge_transposes, reshape_fill,         broadcast_implicitly, drop_empty_parts, centre_exactly,
};

}  // namespace

Graph simplify(const Graph& graph, PassContext& context) { return rewrite(graph, context, kRules); }

}  // namespace spanlight
