#include "importer/aten/term.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "importer/interpreter/scalars.h"
#include "importer/limits.h"

namespace spanlight::aten {
namespace {

/// Integers wrap as PyTorch's do. A float keeps the digits that the model gave it.
Attribute element(const Attribute& number, DType dtype) {
  return is_float(dtype) ? Attribute(number.number()) : as_element_of(dtype, number);
}

}  // namespace

int64_t wrap_axis(int64_t axis, int64_t rank) {
  const int64_t count = std::max<int64_t>(rank, 1);
  require(-count <= axis && axis < count, "axis ", axis, " is outside a rank of ", rank);
  return axis < 0 ? axis + count : axis;
}

Axes axes_between(int64_t first, int64_t end) {
  require(0 <= first && first <= end, "its operand has too few axes");
  Axes axes(end - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Shape part_of(const Shape& shape, int64_t first, int64_t end) {
  if (end < 0) end = std::ssize(shape);
  require(0 <= first && first <= end && end <= std::ssize(shape), shape, " has too few axes");
  return {shape.begin() + first, shape.begin() + end};
}

int64_t times(int64_t left, int64_t right) {
  int64_t product = 0;
  require(!__builtin_mul_overflow(left, right, &product) && std::abs(static_cast<double>(product)) < 0x1p60,
          "its sizes are too large to address");
  return product;
}

Shape joined(Shape left, const Shape& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Term Term::like(const Attribute& number) const { return fill(*builder_, number, dtype()); }

Term Term::filled(const Attribute& number, const Shape& shape) const {
  return fill(*builder_, number, dtype(), shape);
}

Term Term::positions(int64_t axis) const {
  return iota(*builder_, size(axis)).with_trailing(rank() - 1 - this->axis(axis));
}

Term Term::to(DType dtype) const {
  if (dtype == this->dtype()) return *this;
  const Attribute* number = builder_->producer(value_).uniform_value();
  if (number && rank() == 0 && compute_type(this->dtype()) == this->dtype()) {
    return fill(*builder_, as_element_of(this->dtype(), *number), dtype);
  }
  return {*builder_, builder_->cast(value_, dtype)};
}

Term Term::reshape(const Shape& shape) const { return {*builder_, builder_->reshape(value_, shape)}; }

Term Term::replace_axes(int64_t first, int64_t count, const Shape& sizes) const {
  require(first >= 0, shape(), " has too few axes");
  return reshape(joined(joined(part_of(shape(), 0, first), sizes), part_of(shape(), first + count)));
}

Term Term::transpose(const Axes& order) const { return {*builder_, builder_->transpose(value_, order)}; }

Term Term::swap_axes(int64_t first, int64_t second) const {
  if (axis(first) == axis(second)) return *this;
  Axes order = axes_between(0, rank());
  std::swap(order[axis(first)], order[axis(second)]);
  return transpose(order);
}

Term Term::move_axis(int64_t from, int64_t to) const {
  if (axis(from) == axis(to)) return *this;
  Axes order = axes_between(0, rank());
  order.erase(order.begin() + axis(from));
  order.insert(order.begin() + axis(to), axis(from));
  return transpose(order);
}

Term Term::broadcast(const Shape& shape) const { return {*builder_, builder_->broadcast(value_, shape)}; }

Term Term::slice(int64_t axis, int64_t start, int64_t length, int64_t step) const {
  require(length >= 0, "it takes ", length, " elements of ", shape());
  return {*builder_,
          builder_->slice(value_, this->axis(axis), length == 0 ? 0 : start, length, length > 1 ? step : 1)};
}

Term Term::select(int64_t axis, int64_t index) const {
  const int64_t length = size(axis);
  require(-length <= index && index < length, "index ", index, " is outside axis ", axis, " of ", shape());
  return slice(axis, index < 0 ? index + length : index, 1).replace_axes(this->axis(axis), 1, {});
}

Term Term::flip(int64_t axis) const {
  return size(axis) < 2 ? *this : slice(axis, size(axis) - 1, size(axis), -1);
}

Term Term::pad(const Shape& before, const Shape& after, const Attribute& value) const {
  const auto added = [](Shape amounts) {
    for (int64_t& amount : amounts) amount = std::max<int64_t>(amount, 0);
    return amounts;
  };
  Term result = *this;
  if (added(before) != Shape(rank()) || added(after) != Shape(rank())) {
    result = op("pad", {result},
                {{"before", added(before)}, {"after", added(after)}, {"value", element(value, dtype())}});
  }
  for (int64_t each = 0; each < rank(); ++each) {
    result = result.slice(each, std::max<int64_t>(-before[each], 0), size(each) + before[each] + after[each]);
  }
  return result;
}

Term Term::pad(int64_t axis, int64_t before, int64_t after) const {
  Shape befores(rank());
  Shape afters(rank());
  befores.at(this->axis(axis)) = before;
  afters.at(this->axis(axis)) = after;
  return pad(befores, afters, 0);
}

Term Term::gather(const std::vector<Term>& indices, int64_t axis, bool wrap) const {
  std::vector<Term> operands{*this};
  for (const Term& index : indices) operands.push_back(index.to(DType::Int64));
  return op("gather", operands, {{"axis", this->axis(axis)}, {"wrap", wrap}});
}

Term Term::take_along(const Term& index, int64_t axis) const {
  if (rank() <= 1) return at_least_1d().gather({index}, 0);
  require(index.rank() == rank(), "its index ", index.shape(), " does not fit ", shape());
  std::vector<Term> indices;
  for (int64_t each = 0; each < rank(); ++each) {
    indices.push_back(each == this->axis(axis) ? index : index.positions(each));
  }
  return gather(indices, 0);
}

Term Term::reduce(OpName op, Axes axes, bool keep) const {
  for (int64_t& each : axes) each = axis(each);
  if (rank() == 0 || axes.empty()) return *this;
  std::sort(axes.begin(), axes.end());
  return aten::op(op, {*this}, {{"axes", axes}, {"keep", keep}});
}

Term op(OpName name, const std::vector<Term>& operands, Attributes attributes) {
  std::vector<Value> values;
  values.reserve(operands.size());
  for (const Term& operand : operands) values.push_back(operand.value());
  Builder& builder = operands.at(0).builder();
  limits::kIrNodes.check(builder.size());
  return {builder, builder.op(name, std::move(values), std::move(attributes))};
}

Term fill(Builder& builder, const Attribute& number, DType dtype, const Shape& shape) {
  for (const int64_t size : shape) require(size >= 0, "the shape ", shape, " has a negative size");
  const Attribute value = element(number, dtype);
  return {builder, shape.empty() ? builder.literal(value, dtype) : builder.fill(value, {dtype, shape, {}})};
}

Term iota(Builder& builder, int64_t length, DType dtype) {
  require(length >= 0, "it cannot count to ", length);
  return {builder,
          builder.op("arange", {}, {{"start", 0}, {"step", 1}, {"length", length}, {"dtype", dtype}})};
}

Term concat(const std::vector<Term>& parts, int64_t axis) {
  std::vector<Term> filled;
  for (const Term& part : parts) {
    if (part.size(axis) > 0) filled.push_back(part);
  }
  if (filled.size() < 2) return filled.empty() ? parts.at(0) : filled[0];
  return op("concat", filled, {{"axis", filled[0].axis(axis)}});
}

Term stack(std::vector<Term> parts, int64_t axis) {
  for (Term& part : parts) part = part.unsqueeze(axis);
  return concat(parts, axis);
}

Term where(const Term& condition, const Term& yes, const Term& no) {
  return op("where", {condition, yes, no});
}
Term where(const Term& condition, const Term& yes, double no) { return where(condition, yes, yes.like(no)); }
Term where(const Term& condition, double yes, const Term& no) { return where(condition, no.like(yes), no); }

Term clamp(const Term& x, double low, double high) {
  Attributes bounds;
  if (low != -kInfinity) bounds.set("min", element(low, x.dtype()));
  if (high != kInfinity) bounds.set("max", element(high, x.dtype()));
  return op("clamp", {x}, bounds);
}

Term operator-(const Term& x) { return op("neg", {x}); }
Term operator~(const Term& x) { return op("not", {x}); }
Term operator+(const Term& x, const Term& y) { return op("add", {x, y}); }
Term operator-(const Term& x, const Term& y) { return op("sub", {x, y}); }
Term operator*(const Term& x, const Term& y) { return op("mul", {x, y}); }
Term operator/(const Term& x, const Term& y) { return op("div", {x, y}); }
Term operator&(const Term& x, const Term& y) { return op("and", {x, y}); }
Term operator|(const Term& x, const Term& y) { return op("or", {x, y}); }
Term operator<(const Term& x, const Term& y) { return op("lt", {x, y}); }
Term operator+(const Term& x, double y) { return y == 0 ? x : x + x.like(y); }
Term operator-(const Term& x, double y) { return y == 0 ? x : x - x.like(y); }
Term operator-(double x, const Term& y) { return y.like(x) - y; }
Term operator*(const Term& x, double y) { return y == 1 ? x : x * x.like(y); }
Term operator/(const Term& x, double y) { return y == 1 ? x : x / x.like(y); }
Term operator/(double x, const Term& y) { return y.like(x) / y; }
Term operator<(const Term& x, double y) { return x < x.like(y); }
Term operator>(const Term& x, double y) { return op("gt", {x, x.like(y)}); }
Term equals(const Term& x, double y) { return op("eq", {x, x.like(y)}); }
Term is_nan(const Term& x) { return op("ne", {x, x}); }
Term abs(const Term& x) { return op("abs", {x}); }
Term exp(const Term& x) { return op("exp", {x}); }
Term log(const Term& x) { return op("log", {x}); }
Term sqrt(const Term& x) { return op("sqrt", {x}); }

}  // namespace spanlight::aten
