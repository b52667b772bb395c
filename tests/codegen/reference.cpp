#include "tests/codegen/reference.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/full.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/hardsigmoid.h>
#include <ATen/ops/hardswish.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/mish.h>
#include <ATen/ops/silu.h>

#include <cstring>
#include <map>

#include "core/ops/op.h"
#include "core/support/error.h"

namespace spanlight::test {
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
    UNARY("hardsigmoid", at::hardsigmoid(x)), UNARY("cast", x), UNARY("relayout", x)};
const std::map<std::string_view, at::Tensor (*)(T, T)> kBinary{
    BINARY("add", x.add(y)), BINARY("sub", x.sub(y)), BINARY("mul", x.mul(y)), BINARY("pow", x.pow(y)),
    BINARY("div", x.is_floating_point() ? x.div(y) : x.div(y, "trunc")), BINARY("floor_div", x.div(y, "floor")),
    BINARY("fmod", x.fmod(y)), BINARY("remainder", x.remainder(y)), BINARY("atan2", x.atan2(y)),
    BINARY("minimum", x.minimum(y)), BINARY("maximum", x.maximum(y)), BINARY("eq", x.eq(y)),
    BINARY("ne", x.ne(y)), BINARY("lt", x.lt(y)), BINARY("ge", x.ge(y)), BINARY("and", x.bitwise_and(y)),
    BINARY("or", x.bitwise_or(y)), BINARY("xor", x.bitwise_xor(y)),
    BINARY("shift_left", x.bitwise_left_shift(y)), BINARY("shift_right", x.bitwise_right_shift(y))};
#undef UNARY
#undef BINARY
// clang-format on

at::Tensor elementwise(const Node& node, const Operands& in) {
  if (node.is("where")) return in[1].where(in[0], in[2]);
  if (node.is("gelu")) return at::gelu(in[0], node.attributes["approximate"].text());
  if (node.is("clamp")) return in[0].clamp(scalar(node.attributes["min"]), scalar(node.attributes["max"]));
  return in.size() == 1 ? kUnary.at(node.op_name())(in[0]) : kBinary.at(node.op_name())(in[0], in[1]);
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
  if (node.is("arange"))
    return count_to(shape[0])
        .to(at::kDouble)
        .mul(scalar(attributes["step"]))
        .add(scalar(attributes["start"]));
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
  const at::Tensor rows = moved.flatten(last.front());
  const auto back = [&](T result) { return result.reshape(moved.sizes()).movedim(last, axes); };
  if (node.is("sum")) return rows.is_floating_point() ? rows.sum(-1, false, at::kDouble) : rows.sum(-1);
  if (node.is("prod")) return rows.prod(-1);
  if (node.is("max")) return rows.amax(-1);
  if (node.is("min")) return rows.amin(-1);
  if (node.is("mean")) return rows.mean(-1);
  if (node.is("variance")) return rows.var(-1, node.attributes["correction"].integer() == 1, false);
  if (node.is("argmax")) return rows.argmax(-1);
  if (node.is("argmin")) return rows.argmin(-1);
  if (node.is("softmax")) return back(rows.softmax(-1));
  if (node.is("log_softmax")) return back(rows.log_softmax(-1));
  if (node.is("rms_norm")) {
    const at::Tensor spread = rows.square().mean(-1, true).add(node.attributes["epsilon"].number());
    return back(rows.mul(spread.rsqrt())).mul(in[1]);
  }
  require(node.is("layer_norm"), "There is no reference for ", node.op_name());
  return back(at::layer_norm(rows, {rows.size(-1)}, {}, {}, node.attributes["epsilon"].number()))
      .mul(in[1])
      .add(in[2]);
}

at::Tensor windowed(const Node& node, const Operands& in) {
  const Attributes& attributes = node.attributes;
  const Axes padding = attributes["padding"].integers();
  const Axes stride = attributes["stride"].integers();
  const Axes dilation = attributes["dilation"].integers();
  const Axes before{padding[0], padding[1]};
  if (node.is("conv2d")) {
    const bool has_bias = in.size() > 2 && in[2].dim() == 1;
    const auto bias = has_bias ? std::optional(in[2].to(at::kDouble)) : std::nullopt;
    return at::conv2d(padded(in[0], before, {padding[2], padding[3]}, 0).to(at::kDouble),
                      in[1].to(at::kDouble), bias, stride, Axes{0, 0}, dilation,
                      attributes["groups"].integer());
  }
  const Axes kernel = attributes["kernel"].integers();
  const bool ceil_mode = attributes["ceil_mode"].flag();
  if (node.is("max_pool2d")) return at::max_pool2d(in[0], kernel, stride, before, dilation, ceil_mode);
  return at::avg_pool2d(in[0], kernel, stride, before, ceil_mode, attributes["count_padding"].flag());
}

at::Tensor evaluate(const Node& node, const Operands& in) {
  if (const Attribute* value = node.uniform_value())
    return at::full(node.type().shape, scalar(*value), torch_type(node.type().dtype));
  if (node.is("matmul")) return in[0].matmul(in[1]);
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
      return in[0].argsort(true, node.attributes["axis"].integer(), node.attributes["descending"].flag());
    case OpClass::Scan:
      return node.is("cumsum") ? in[0].cumsum(node.attributes["axis"].integer())
                               : in[0].cumprod(node.attributes["axis"].integer());
    default:
      return windowed(node, in);
  }
}

}  // namespace

Tensor evaluate_with_libtorch(const Graph& body, const std::vector<Tensor>& inputs) {
  std::vector<at::Tensor> values;
  auto input = inputs.begin();
  for (const NodePtr& node : body.nodes()) {
    const at::ScalarType dtype = torch_type(node->type().dtype);
    if (node->is("input")) {
      values.push_back(at::from_blob((input++)->data.get(), node->type().shape, dtype));
      continue;
    }
    Operands operands;
    for (const Value operand : node->inputs) {
      operands.push_back(
          values[body.position(operand.node)].to(torch_type(compute_type(body.type(operand).dtype))));
    }
    values.push_back(evaluate(*node, operands).to(dtype).reshape(node->type().shape));
  }
  const Value output = body.outputs().front();
  Tensor result = Tensor::allocate(body.type(output).plain());
  std::memcpy(result.data.get(), values[body.position(output.node)].contiguous().const_data_ptr(),
              result.type.bytes());
  return result;
}

}  // namespace spanlight::test
