#include "importer/aten/layers.h"

#include <algorithm>
#include <cmath>

#include "core/support/error.h"

namespace spanlight::aten {
namespace {

Term multiply(const Term& left, const Term& right, Attributes attributes) {
  require(left.rank() > 0 && right.rank() > 0, "it cannot multiply a 0-d tensor");
  const Term product = op(
      "matmul", {left.rank() == 1 ? left.unsqueeze(0) : left, right.rank() == 1 ? right.unsqueeze(1) : right},
      std::move(attributes));
  Shape shape = product.shape();
  if (left.rank() == 1) shape.erase(shape.end() - 2);
  if (right.rank() == 1) shape.pop_back();
  return product.reshape(shape);
}

}  // namespace

Term matmul(const Term& left, const Term& right) { return multiply(left, right, {}); }

Term wide_matmul(const Term& left, const Term& right) {
  return multiply(left, right, with_wide_result(left));
}

Attributes with_wide_result(const Term& x, Attributes attributes) {
  if (compute_type(x.dtype()) != x.dtype()) attributes.set("wide", true);
  return attributes;
}

Term linear(const Term& x, const Term& weight, const std::optional<Term>& bias) {
  const Term right = weight.swap_axes(0, -1);
  if (!bias) return matmul(x, right);
  const Term product = wide_matmul(x, right);
  return (product + bias->widened()).to(x.dtype());
}

Term layer_norm(const Term& x, int64_t count, const std::optional<Term>& weight,
                const std::optional<Term>& bias, double epsilon) {
  // A 16-bit input may come with 32-bit parameters.
  const Term input = weight && weight->dtype() != x.dtype() ? x.widened() : x;
  const Term scale = weight ? *weight : input.like(1);
  const Term shift = bias ? bias->to(input.dtype()) : input.like(0);
  return op("layer_norm", {input, scale, shift},
            {{"axes", axes_between(x.rank() - count, x.rank())}, {"epsilon", epsilon}})
      .to(x.dtype());
}

Term softmax(OpName name, const Term& x, int64_t axis, bool safe) {
  Attributes attributes{{"axes", Axes{x.axis(axis)}}};
  if (name == "softmax") attributes.set("safe", safe);
  return op(name, {x.at_least_1d()}, attributes).reshape(x.shape());
}

Term log_sigmoid(const Term& x) { return clamp(x, -kInfinity, 0) - op("log1p", {exp(-abs(x))}); }

Term norm(const Term& x, double order, const Axes& axes, bool keep) {
  const Term wide = x.widened();
  const auto total = [&](const Term& terms) { return terms.reduce("sum", axes, keep); };
  const auto result = [&] {
    if (std::isinf(order)) return abs(wide).reduce(order > 0 ? OpName("max") : OpName("min"), axes, keep);
    if (order == 0) return total((~equals(wide, 0)).to(wide.dtype()));
    if (order == 1) return total(abs(wide));
    if (order == 2) return sqrt(total(wide * wide));
    return op("pow", {total(op("pow", {abs(wide), wide.like(order)})), wide.like(1 / order)});
  };
  return result().to(x.dtype());
}

Term diagonal(const Term& x, int64_t offset, int64_t first, int64_t second) {
  require(x.axis(first) != x.axis(second), "a diagonal needs two axes");
  Axes order = axes_between(0, x.rank());
  std::erase_if(order, [&](int64_t axis) { return axis == x.axis(first) || axis == x.axis(second); });
  const int64_t rows = x.size(first);
  const int64_t columns = x.size(second);
  const int64_t length =
      std::max<int64_t>(0, offset >= 0 ? std::min(rows, columns - offset) : std::min(rows + offset, columns));
  return x.transpose(joined(order, {x.axis(first), x.axis(second)}))
      .replace_axes(x.rank() - 2, 2, {times(rows, columns)})
      .slice(-1, offset >= 0 ? offset : times(-offset, columns), length, columns + 1);
}

Term diagonal_offsets(Builder& builder, int64_t rows, int64_t columns) {
  const Term column = iota(builder, columns);
  return column - iota(builder, rows).unsqueeze(1);
}

Term window_positions(Builder& builder, int64_t count, int64_t stride, int64_t taps, int64_t dilation) {
  const Term starts = iota(builder, count).unsqueeze(1) * static_cast<double>(stride);
  return starts + iota(builder, taps) * static_cast<double>(dilation);
}

Term scatter(const Term& x, const Term& updates, const Picks& picks, const std::string& combine) {
  std::vector<Term> operands{x, updates.to(x.dtype())};
  for (const Term& index : picks.indices) operands.push_back(index.to(DType::Int64));
  return op("scatter", operands, {{"axis", picks.axis}, {"wrap", picks.wrap}, {"combine", combine}});
}

Term wide_scatter(const Term& x, const Term& updates, const Picks& picks, const std::string& combine) {
  const bool can_round = combine == "add" || combine == "mul";
  if (!can_round) return scatter(x, updates, picks, combine);
  return scatter(x.widened(), updates.to(x.dtype()), picks, combine).to(x.dtype());
}

Term repeat_each(const Term& x, int64_t axis, int64_t count) {
  if (count == 1) return x;
  const int64_t along = x.axis(axis);
  const Term opened = x.unsqueeze(along + 1);
  Shape shape = opened.shape();
  shape[along + 1] = count;
  return opened.broadcast(shape).replace_axes(along, 2, {times(x.size(along), count)});
}

}  // namespace spanlight::aten
