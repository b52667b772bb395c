#include "app/reference/graph_runner.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/conv3d.h>
#include <ATen/ops/elu.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/full.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/hardsigmoid.h>
#include <ATen/ops/hardswish.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/mish.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/softshrink.h>

#include <array>
#include <map>

#include "core/ops/conv3d.h"
#include "core/ops/gather_matmul.h"
#include "core/ops/op.h"
#include "core/ops/pairing.h"
#include "core/ops/precisions.h"
#include "core/ops/sorting.h"
#include "core/ops/window.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

using T = const at::Tensor&;
using Operands = std::vector<at::Tensor>;

at::ScalarType torch_type(DType dtype) {
  constexpr std::array kTypes{at::kBool, at::kByte, at::kChar,     at::kShort, at::kInt,
                              at::kLong, at::kHalf, at::kBFloat16, at::kFloat, at::kDouble};
  return kTypes.at(static_cast<size_t>(dtype));
}

at::Scalar scalar(const Attribute& number) {
  return number.get_if<double>() != nullptr ? at::Scalar(number.number()) : at::Scalar(number.integer());
}

// clang-format off
#define UNARY(name, expression) {name, [](T x) { return expression; }}
#define BINARY(name, expression) {name, [](T x, T y) { return expression; }}
const std::map<std::string_view, at::Tensor (*)(T)> kUnary{
    UNARY("neg", x.neg()), UNARY("abs", x.abs()), UNARY("sign", x.sign()), UNARY("floor", x.floor()),
    UNARY("ceil", x.ceil()), UNARY("trunc", x.trunc()), UNARY("round", x.round()), UNARY("sqrt", x.sqrt()),
    UNARY("rsqrt", x.rsqrt()), UNARY("exp", x.exp()), UNARY("log", x.log()), UNARY("erf", x.erf()),
    UNARY("tanh", x.tanh()), UNARY("expm1", x.expm1()), UNARY("log1p", x.log1p()), UNARY("sin", x.sin()),
    UNARY("not", x.bitwise_not()), UNARY("relu", x.relu()), UNARY("sigmoid", x.sigmoid()),
    UNARY("silu", at::silu(x)), UNARY("mish", at::mish(x)), UNARY("hardswish", at::hardswish(x)),
    UNARY("hardsigmoid", at::hardsigmoid(x)), UNARY("softsign", x.div(x.abs().add(1))), UNARY("cos", x.cos()),
    UNARY("tan", x.tan()), UNARY("asin", x.asin()), UNARY("acos", x.acos()), UNARY("atan", x.atan()),
    UNARY("sinh", x.sinh()), UNARY("cosh", x.cosh()), UNARY("asinh", x.asinh()), UNARY("acosh", x.acosh()),
    UNARY("atanh", x.atanh()), UNARY("exp2", x.exp2()), UNARY("log2", x.log2()), UNARY("log10", x.log10()),
    UNARY("erfc", x.erfc()), UNARY("lgamma", x.lgamma()), UNARY("cast", x), UNARY("relayout", x)};
const std::map<std::string_view, at::Tensor (*)(T, T)> kBinary{
    BINARY("add", x.add(y)), BINARY("sub", x.sub(y)), BINARY("mul", x.mul(y)), BINARY("pow", x.pow(y)),
    BINARY("div", x.is_floating_point() ? x.div(y) : x.div(y, "trunc")), BINARY("floor_div", x.div(y, "floor")),
    BINARY("fmod", x.fmod(y)), BINARY("remainder", x.remainder(y)), BINARY("atan2", x.atan2(y)),
    BINARY("minimum", x.minimum(y)), BINARY("maximum", x.maximum(y)), BINARY("eq", x.eq(y)),
    BINARY("ne", x.ne(y)), BINARY("lt", x.lt(y)), BINARY("ge", x.ge(y)), BINARY("and", x.bitwise_and(y)),
    BINARY("or", x.bitwise_or(y)), BINARY("xor", x.bitwise_xor(y)),
    BINARY("le", x.le(y)), BINARY("gt", x.gt(y)), BINARY("hypot", x.hypot(y)), BINARY("copysign", x.copysign(y)),
    BINARY("shift_left", x.bitwise_left_shift(y)), BINARY("shift_right", x.bitwise_right_shift(y))};
#undef UNARY
#undef BINARY
// clang-format on

at::Tensor quantized(const Attributes& attributes, const Operands& in) {
  at::Tensor codes = in[0].mul(in[1].reciprocal().to(in[0].scalar_type())).round();
  if (in.size() > 2) codes = codes.add(in[2]);
  const double least = attributes["min"].number();
  return codes.nan_to_num(least).clamp(least, attributes["max"].number());
}

at::Tensor dequantized(const Operands& in) {
  const at::Tensor steps = in.size() > 2 ? in[0].to(at::kInt).sub(in[2].to(at::kInt)) : in[0];
  return steps.to(in[1].scalar_type()).mul(in[1]);
}

at::Tensor elementwise(const Node& node, const Operands& in) {
  const Attributes& attributes = node.attributes;
  const auto number = [&](AttributeName name) { return attributes[name].number(); };
  const auto bound = [&](AttributeName name) {
    return attributes.find(name) ? std::optional(scalar(attributes[name])) : std::nullopt;
  };
  if (node.is("where")) return in[1].where(in[0], in[2]);
  if (node.is("quantize")) return quantized(attributes, in);
  if (node.is("dequantize")) return dequantized(in);
  if (node.is("gelu")) return at::gelu(in[0], attributes["approximate"].text());
  if (node.is("clamp")) return bound("min") || bound("max") ? in[0].clamp(bound("min"), bound("max")) : in[0];
  if (node.is("leaky_relu")) return at::leaky_relu(in[0], number("slope"));
  if (node.is("elu")) return at::elu(in[0], number("alpha"), number("scale"), number("input_scale"));
  if (node.is("softplus")) return at::softplus(in[0], number("beta"), number("threshold"));
  if (node.is("softshrink")) return at::softshrink(in[0], number("lambda"));
  if (node.is("hardshrink")) return in[0].hardshrink(number("lambda"));
  if (const auto unary = kUnary.find(node.op_name()); unary != kUnary.end()) return unary->second(in[0]);
  require(kBinary.contains(node.op_name()), "there is no reference for it");
  return kBinary.at(node.op_name())(in[0], in[1]);
}

at::Tensor count_to(int64_t end) { return at::arange(end, at::kLong); }
at::Tensor positions_of(T x) { return count_to(x.numel()).reshape(x.sizes()); }

at::Tensor sliced(at::Tensor x, const Attributes& attributes, at::IntArrayRef shape) {
  for (int64_t axis = 0; axis < x.dim(); ++axis) {
    x = x.index_select(axis, count_to(shape[axis])
                                 .mul(attributes["step"].integers()[axis])
                                 .add(attributes["start"].integers()[axis]));
  }
  return x;
}

at::Tensor gathered(T x, const Attributes& attributes, const Operands& operands, size_t first) {
  c10::List<std::optional<at::Tensor>> indices;
  indices.resize(attributes["axis"].integer());
  for (size_t index = first; index < operands.size(); ++index) indices.push_back(operands[index]);
  return x.index(indices);
}

at::Tensor padded(T x, const Axes& before, const Axes& after, const at::Scalar& value) {
  Axes pairs;
  for (size_t axis = before.size(); axis-- > 0;) pairs.insert(pairs.end(), {before[axis], after[axis]});
  return at::constant_pad_nd(x, pairs, value);
}

at::Tensor movement(const Node& node, const Operands& in) {
  const Attributes& attributes = node.attributes;
  const Shape& shape = node.type().shape;
  if (node.is("arange")) {
    const bool has_fractions = attributes["start"].get_if<double>() || attributes["step"].get_if<double>();
    const at::Tensor counts = count_to(shape[0]).to(has_fractions ? at::kDouble : at::kLong);
    return counts.mul(scalar(attributes["step"])).add(scalar(attributes["start"]));
  }
  if (node.is("reshape")) return in[0].reshape(shape);
  if (node.is("transpose")) return in[0].permute(attributes["order"].integers());
  if (node.is("broadcast")) return in[0].expand(shape);
  if (node.is("slice")) return sliced(in[0], attributes, shape);
  if (node.is("concat")) return at::cat(in, attributes["axis"].integer());
  if (node.is("gather")) return gathered(in[0], attributes, in, 1);
  if (node.is("pad"))
    return padded(in[0], attributes["before"].integers(), attributes["after"].integers(),
                  scalar(attributes["value"]));
  return in[0].put(sliced(positions_of(in[0]), attributes, in[1].sizes()), in[1]);
}

at::Tensor scattered(const Node& node, const Operands& in) {
  const at::Tensor places = gathered(positions_of(in[0]), node.attributes, in, 2);
  const at::Tensor updates = in[1].expand(places.sizes()).flatten();
  const std::string& how = node.attributes["combine"].text();
  if (how == "replace") return in[0].flatten().scatter(0, places.flatten(), updates);
  const std::map<std::string, std::string> names{
      {"add", "sum"}, {"mul", "prod"}, {"min", "amin"}, {"max", "amax"}};
  return in[0].flatten().scatter_reduce(0, places.flatten(), updates, names.at(how));
}

/// Moves the axes of a row into one last axis, applies the op to that, and moves them back.
at::Tensor reduced(const Node& node, const Operands& in) {
  const Axes axes = node.attributes["axes"].integers();
  Axes last;
  for (int64_t axis = -std::ssize(axes); axis < 0; ++axis) last.push_back(axis);
  const at::Tensor moved = in[0].movedim(axes, last);
  const at::Tensor rows = axes.empty() ? moved.unsqueeze(-1) : moved.flatten(last.front());
  const auto back = [&](T result) { return result.reshape(moved.sizes()).movedim(last, axes); };
  if (node.is("sum")) return rows.is_floating_point() ? rows.sum(-1, false, at::kDouble) : rows.sum(-1);
  if (node.is("prod")) return rows.prod(-1);
  if (node.is("max")) return rows.amax(-1);
  if (node.is("min")) return rows.amin(-1);
  if (node.is("mean")) return rows.mean(-1);
  if (node.is("variance"))
    return rows.var(at::OptionalIntArrayRef(Axes{-1}), std::optional(scalar(node.attributes["correction"])),
                    false);
  if (node.is("argmax")) return rows.argmax(-1);
  if (node.is("argmin")) return rows.argmin(-1);
  if (node.is("softmax") && node.attributes["safe"].flag())
    return back(rows.softmax(-1).masked_fill(rows.isneginf().all(-1, true), 0));
  if (node.is("softmax")) return back(rows.softmax(-1));
  if (node.is("log_softmax")) return back(rows.log_softmax(-1));
  if (node.is("rms_norm")) {
    const at::Tensor spread = rows.square().mean(-1, true).add(node.attributes["epsilon"].number());
    return back(rows.mul(spread.rsqrt())).mul(in[1]);
  }
  require(node.is("layer_norm"), "there is no reference for it");
  return back(at::layer_norm(rows, {rows.size(-1)}, {}, {}, node.attributes["epsilon"].number()))
      .mul(in[1])
      .add(in[2]);
}

at::Tensor pooled(const Node& node, T x) {
  const Attributes& attributes = node.attributes;
  const Axes padding = attributes["padding"].integers();
  const Axes stride = attributes["stride"].integers();
  const Axes before{padding[0], padding[1]};
  const Axes kernel = attributes["kernel"].integers();
  const bool ceil_mode = attributes["ceil_mode"].flag();
  if (node.is("max_pool2d")) {
    return at::max_pool2d(x.is_floating_point() ? x : x.to(at::kDouble), kernel, stride, before,
                          attributes["dilation"].integers(), ceil_mode);
  }
  const Attribute* divisor = attributes.find("divisor");
  return at::avg_pool2d(x, kernel, stride, before, ceil_mode, attributes["count_padding"].flag(),
                        divisor ? std::optional(divisor->integer()) : std::nullopt);
}

at::Tensor convolved_in_3d(const Node& node, const Operands& in) {
  const Attributes& attributes = node.attributes;
  const Axes depth = attributes[kDepth].integers();
  const Axes padding = attributes["padding"].integers();
  const int64_t groups = attributes["groups"].integer();
  const auto after_depth = [&](int64_t first, AttributeName name) {
    return Axes{first, attributes[name].integers()[0], attributes[name].integers()[1]};
  };
  const at::Tensor volumes =
      padded(in[0].to(at::kDouble).unflatten(0, {-1, depth[0]}).transpose(1, 2),
             {depth[3], padding[0], padding[1]}, {depth[4], padding[2], padding[3]}, 0);
  const at::Tensor filters = in[1].to(at::kDouble).unflatten(0, {-1, in[0].size(1) / groups}).transpose(0, 2);
  return at::conv3d(volumes, filters, std::nullopt, after_depth(depth[1], "stride"), Axes{0, 0, 0},
                    after_depth(depth[2], "dilation"), groups)
      .transpose(1, 2);
}

at::Tensor sorted_order(const Node& node, T x) {
  const int64_t axis = node.attributes["axis"].integer();
  const auto [start, count] = sorted_places(node.attributes, x.size(axis));
  return x.argsort(true, axis, node.attributes["descending"].flag()).narrow(axis, start, count);
}

at::Tensor unbalanced(T weight, T balance) {
  const BalanceParts parts = balance_parts(weight.sizes().vec());
  const at::Tensor rows = balance.narrow(0, 0, parts.depth);
  const at::Tensor columns = balance.narrow(0, parts.column_scales(), parts.columns);
  if (weight.dim() == 2) return weight.mul(columns).mul(rows.unsqueeze(1));
  return weight.mul(columns.reshape({-1, 1, 1, 1}))
      .mul(rows.reshape({weight.size(2), weight.size(3), weight.size(1)}).permute({2, 0, 1}));
}

/// The second operand of a product, as the numbers that it stands for.
at::Tensor right_operand(const Node& product, const Operands& in) {
  if (is_paired(product)) return unbalanced(in[1], in.back());
  if (!product.is("packed_matmul")) return in[1];
  constexpr int64_t kWordBits = 32;
  const int64_t bits = product.attributes["bits"].integer();
  const int64_t columns = in[1].size(1);
  // Each field goes to the top of its word, and comes down again with its sign.
  const at::Tensor above = count_to(kWordBits / bits).mul(-bits).add(kWordBits - bits).to(at::kInt);
  const at::Tensor codes =
      in[1].unsqueeze(1).bitwise_left_shift(above.unsqueeze(1)).bitwise_right_shift(kWordBits - bits);
  Operands groups{codes.reshape({in[2].size(0), -1, columns}), in[2].unsqueeze(1)};
  if (in.size() > 3) groups.push_back(in[3].unsqueeze(1));
  return dequantized(groups).reshape({-1, columns});
}

at::Tensor times_picked(T rows, T matrices, T picks) {
  const at::Tensor nearest = picks.clamp(0, matrices.size(0) - 1);
  at::Tensor sums = rows.new_zeros({rows.size(0), matrices.size(2)});
  for (int64_t matrix = 0; matrix < matrices.size(0); ++matrix) {
    const at::Tensor own = nearest.eq(matrix).nonzero().flatten();
    sums.index_copy_(0, own, rows.index_select(0, own).matmul(matrices[matrix].to(rows.scalar_type())));
  }
  return sums;
}

/// Without a convolution's bias. Sums of bytes are exact in float64. Of `in`, it reads only the picks.
at::Tensor multiplied(const Node& product, const Operands& in, T left, T right,
                      const at::Scalar& padding_value) {
  if (!product.is("conv2d")) {
    const at::ScalarType type = left.element_size() == 1 ? at::kDouble : left.scalar_type();
    const at::Tensor sums = product.is(kGatherMatmul) ? times_picked(left.to(type), right, in[2])
                                                      : left.to(type).matmul(right.to(type));
    return left.element_size() == 1 ? sums.to(at::kLong) : sums;
  }
  const Attributes& attributes = product.attributes;
  const Axes padding = attributes["padding"].integers();
  const at::Tensor image =
      padded(left.to(at::kDouble), {padding[0], padding[1]}, {padding[2], padding[3]}, padding_value);
  return at::conv2d(image, right.to(at::kDouble), std::nullopt, attributes["stride"].integers(), Axes{0, 0},
                    attributes["dilation"].integers(), attributes["groups"].integer());
}

at::Tensor as_multiplied(const Node& product, T operand) {
  constexpr int kLastPlace = 0x2000;
  if (!rounds_to_tf32(product)) return operand;
  const at::Tensor bits =
      operand.to(at::kFloat).contiguous().view(at::kInt).add(kLastPlace / 2).bitwise_and(-kLastPlace);
  return operand.where(operand.isnan(), bits.view(at::kFloat).to(operand.scalar_type()));
}

at::Tensor contracted(const Node& product, const Operands& in) {
  const Attribute* padding_value = product.attributes.find("padding_value");
  const at::Tensor sums = multiplied(product, in, as_multiplied(product, in[0]),
                                     as_multiplied(product, right_operand(product, in)),
                                     padding_value ? scalar(*padding_value) : 0);
  return product.is("conv2d") && has_bias(product) ? sums.add(in[2].reshape({-1, 1, 1})) : sums;
}

/// The result before it is rounded to the node's dtype.
at::Tensor evaluate(const Node& node, const Operands& in) {
  const auto axis = [&] { return node.attributes["axis"].integer(); };
  switch (node.op->op_class) {
    case OpClass::Elementwise:
      return elementwise(node, in);
    case OpClass::Movement:
      return movement(node, in);
    case OpClass::Scatter:
      return scattered(node, in);
    case OpClass::Reduce:
      return reduced(node, in);
    case OpClass::Sort:
      return sorted_order(node, in[0]);
    case OpClass::Scan:
      return node.is("cumsum") ? in[0].cumsum(axis()) : in[0].cumprod(axis());
    case OpClass::Contraction:
      return contracted(node, in);
    case OpClass::Window:
      return node.is(kConv3d) ? convolved_in_3d(node, in) : pooled(node, in[0]);
    default:
      fail("there is no reference for it");
  }
}

// Leeway starts where a float is rounded to a code or to 16 bits: it is the change in the rounded value when
// the float moves by its own error. Each later op passes it on as the change in its result when an operand
// moves by its leeway, and a product as the sum over the magnitudes of its terms. An undefined tensor is
// none.

/// How far a float32 kernel may be off, which is its tolerance in Verify.
at::Tensor error_of(T x) {
  constexpr double kTolerance = 1e-4;
  constexpr double kMaskValue = -1e4;
  const at::Tensor sizes = x.nan_to_num(0, 0, 0).masked_fill(x.le(kMaskValue), 0).abs().to(at::kDouble);
  return sizes.add(sizes.square().mean().sqrt()).mul(kTolerance);
}

at::Tensor sum_of(T first, T second) {
  if (!first.defined()) return second;
  return second.defined() ? first.add(second) : first;
}

/// The larger change in a function's result as `x` moves down or up.
template <typename Function>
at::Tensor change_in(const Function& function, T x, T leeway) {
  const at::ScalarType type = x.is_floating_point() ? x.scalar_type() : at::kLong;
  const auto at_offset = [&](double sign) { return function(x.add(leeway, sign).to(type)).to(at::kDouble); };
  const at::Tensor centre = function(x).to(at::kDouble);
  return at_offset(-1).sub(centre).abs().fmax(at_offset(1).sub(centre).abs()).nan_to_num(0, 0, 0);
}

at::Tensor product_leeway(const Node& product, const Operands& in, const Operands& leeways) {
  const auto magnitudes = [](T x) { return x.to(at::kDouble).abs(); };
  at::Tensor leeway;
  if (leeways[0].defined())
    leeway = multiplied(product, in, leeways[0], magnitudes(right_operand(product, in)), 0);
  if (leeways[1].defined() && !product.is("packed_matmul"))
    leeway = sum_of(leeway, multiplied(product, in, magnitudes(in[0]), leeways[1], 0));
  return leeway;
}

at::Tensor passed_on(const Node& node, const Operands& in, const Operands& leeways) {
  if (node.op->op_class == OpClass::Contraction) return product_leeway(node, in, leeways);
  at::Tensor leeway;
  for (size_t index = 0; index < in.size(); ++index) {
    if (!leeways[index].defined()) continue;
    const auto with_operand = [&](T moved) {
      Operands operands = in;
      operands[index] = moved;
      return evaluate(node, operands).reshape(node.type().shape);
    };
    leeway = sum_of(leeway, change_in(with_operand, in[index], leeways[index]));
  }
  return leeway;
}

/// Attention that takes its keys in blocks rounds each weight before the row's total divides it, and the
/// graph does so after. Both are as right, and their errors are independent, so they add up as a root of
/// squares.
at::Tensor leeway_of_weights(const Graph& graph, const Node& node, const Operands& in) {
  constexpr double kHalfSteps = 3;
  if (!node.is("matmul")) return {};
  const Node& weights = graph.producer(node.inputs[0]);
  const DType dtype = weights.type().dtype;
  if (!weights.is("cast") || compute_type(dtype) == dtype || !graph.producer(weights.inputs[0]).is("softmax"))
    return {};
  const double half_step = dtype == DType::BFloat16 ? 0x1p-8 : 0x1p-11;
  const auto squares = [](T x) { return x.to(at::kDouble).square(); };
  return squares(in[0]).matmul(squares(in[1])).sqrt().mul(kHalfSteps * half_step).nan_to_num(0, 0, 0);
}

at::Tensor leeway_of(const Graph& graph, const Node& node, const Operands& in, Operands leeways,
                     T unrounded) {
  const DType dtype = node.type().dtype;
  // Conditions and indices have no neighbours that are nearly as right.
  if (dtype == DType::Bool || dtype == DType::Int64) return {};
  if (node.is("quantize")) leeways[0] = sum_of(leeways[0], error_of(in[0]));
  at::Tensor leeway = sum_of(passed_on(node, in, leeways), leeway_of_weights(graph, node, in));
  const bool rounds = compute_type(dtype) != dtype && node.op->op_class != OpClass::Movement;
  if (!rounds || !unrounded.is_floating_point()) return leeway;
  return change_in([&](T x) { return x.to(torch_type(dtype)); }, unrounded,
                   sum_of(leeway, error_of(unrounded)));
}

struct Evaluated {
  at::Tensor value;
  at::Tensor leeway;
};

class GraphRunner {
 public:
  explicit GraphRunner(Evaluation evaluation) : evaluation_(evaluation) {}

  Evaluated run(const Graph& graph, const std::vector<Tensor>& inputs) const {
    std::vector<Evaluated> values;
    auto input = inputs.begin();
    for (const NodePtr& node : graph.nodes()) {
      try {
        values.push_back(node->is("input") ? Evaluated{viewed(*input++)} : run_node(graph, *node, values));
      } catch (const c10::Error& error) {
        fail("LibTorch cannot run ", node->op_name(), ": ", error.what_without_backtrace());
      } catch (const Error& error) {
        fail("LibTorch cannot run ", node->op_name(), ": ", error.what());
      }
    }
    return values[graph.position(graph.outputs().front().node)];
  }

  DType stored(DType dtype) const {
    return evaluation_ == Evaluation::InFloat64 && dtype == DType::Float32 ? DType::Float64 : dtype;
  }

 private:
  static at::Tensor viewed(const Tensor& tensor) {
    return at::from_blob(
        tensor.data.get(), tensor.type.shape, [owner = tensor.data](void*) {}, torch_type(tensor.type.dtype));
  }

  Evaluated run_node(const Graph& graph, const Node& node, const std::vector<Evaluated>& values) const {
    const TensorType& type = node.type();
    if (node.definition) return run(*node.definition, {});
    if (node.weight) return {viewed(node.weight->load()).reshape(type.shape)};
    if (const Attribute* number = node.uniform_value()) {
      // A number beyond the dtype's range is converted as a cast would, and not refused.
      const at::ScalarType widest = number->get_if<double>() ? at::kDouble : at::kLong;
      return {at::full({}, scalar(*number), widest).to(torch_type(type.dtype)).expand(type.shape)};
    }
    Operands operands;
    Operands leeways;
    for (const Value input : node.inputs) {
      const Evaluated& operand = values[graph.position(input.node)];
      operands.push_back(operand.value.to(torch_type(stored(compute_type(graph.type(input).dtype)))));
      leeways.push_back(operand.leeway);
    }
    const at::Tensor unrounded = evaluate(node, operands).reshape(type.shape);
    return {unrounded.to(torch_type(stored(type.dtype))),
            evaluation_ == Evaluation::Leeway ? leeway_of(graph, node, operands, leeways, unrounded)
                                              : at::Tensor()};
  }

  Evaluation evaluation_;
};

}  // namespace

Tensor run_graph(const Graph& graph, const std::vector<Tensor>& inputs, Evaluation evaluation) {
  const GraphRunner runner(evaluation);
  const auto [value, leeway] = runner.run(graph, inputs);
  const TensorType& type = graph.type(graph.outputs().front());
  const bool gives_leeway = evaluation == Evaluation::Leeway;
  Tensor result =
      Tensor::allocate({gives_leeway ? DType::Float64 : runner.stored(type.dtype), type.shape, {}});
  const at::Tensor elements = at::from_blob(result.data.get(), type.shape, torch_type(result.type.dtype));
  if (gives_leeway && !leeway.defined()) {
    elements.zero_();
  } else {
    elements.copy_(gives_leeway ? leeway : value);
  }
  return result;
}

}  // namespace spanlight
