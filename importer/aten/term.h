// An IR value together with its builder, so that converters read as formulas.
#pragma once

#include <limits>
#include <string_view>
#include <vector>

#include "core/ops/builder.h"

namespace spanlight::aten {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// Counts a negative axis from the end. As in PyTorch, a 0-d tensor accepts the axes 0 and -1.
int64_t wrap_axis(int64_t axis, int64_t rank);
/// `first`, `first + 1`, ... up to but without `end`.
Axes axes_between(int64_t first, int64_t end);
/// The sizes from axis `first` up to but without `end`, which is the rank where negative.
Shape part_of(const Shape& shape, int64_t first, int64_t end = -1);
Shape joined(Shape left, const Shape& right);
/// A product of sizes from a file. Throws where it, or a sum of a few, would overflow.
int64_t times(int64_t left, int64_t right);

/// A method returns the term itself where it would change nothing. Axes may be negative.
class Term {
 public:
  Term(Builder& builder, Value value) : builder_(&builder), value_(value) {}

  Builder& builder() const { return *builder_; }
  Value value() const { return value_; }
  const Shape& shape() const { return builder_->shape(value_); }
  DType dtype() const { return builder_->dtype(value_); }
  int64_t rank() const { return std::ssize(shape()); }
  int64_t axis(int64_t axis) const { return wrap_axis(axis, rank()); }
  int64_t size(int64_t axis) const { return rank() == 0 ? 1 : shape()[this->axis(axis)]; }
  int64_t elements() const { return element_count(shape()); }

  /// A literal of this term's dtype.
  Term like(const Attribute& number) const;
  /// A fill of this term's dtype.
  Term filled(const Attribute& number, const Shape& shape) const;
  /// Int64: each element's position along one axis, in a shape that broadcasts to this term's.
  Term positions(int64_t axis) const;

  Term to(DType dtype) const;
  /// In the type that its arithmetic is done in.
  Term widened() const { return to(compute_type(dtype())); }

  Term reshape(const Shape& shape) const;
  Term flattened() const { return reshape({elements()}); }
  Term at_least_1d() const { return rank() == 0 ? flattened() : *this; }
  /// Puts `sizes` in place of `count` axes.
  Term replace_axes(int64_t first, int64_t count, const Shape& sizes) const;
  Term unsqueeze(int64_t axis) const { return replace_axes(wrap_axis(axis, rank() + 1), 0, {1}); }
  /// With `count` more axes of size 1 at the end.
  Term with_trailing(int64_t count) const { return replace_axes(rank(), 0, Shape(count, 1)); }
  Term transpose(const Axes& order) const;
  Term swap_axes(int64_t first, int64_t second) const;
  Term move_axis(int64_t from, int64_t to) const;
  Term broadcast(const Shape& shape) const;
  Term slice(int64_t axis, int64_t start, int64_t length, int64_t step = 1) const;
  /// Without the axis.
  Term select(int64_t axis, int64_t index) const;
  Term flip(int64_t axis) const;
  /// Negative amounts cut.
  Term pad(const Shape& before, const Shape& after, const Attribute& value) const;
  /// With zeros.
  Term pad(int64_t axis, int64_t before, int64_t after) const;

  /// As the IR's op of the same name.
  Term gather(const std::vector<Term>& indices, int64_t axis, bool wrap = false) const;
  /// For each element of `index`, the one at that position along `axis` and its own along the others.
  Term take_along(const Term& index, int64_t axis) const;
  /// One of the IR's reductions that has no other attribute.
  Term reduce(OpName op, Axes axes, bool keep = false) const;

 private:
  Builder* builder_;
  Value value_;
};

Term op(OpName name, const std::vector<Term>& operands, Attributes attributes = {});
/// A literal where the shape is empty.
Term fill(Builder& builder, const Attribute& number, DType dtype, const Shape& shape = {});
/// 0, 1, ... `length - 1`.
Term iota(Builder& builder, int64_t length, DType dtype = DType::Int64);
Term concat(const std::vector<Term>& parts, int64_t axis);
Term stack(std::vector<Term> parts, int64_t axis);
Term where(const Term& condition, const Term& yes, const Term& no);
Term where(const Term& condition, const Term& yes, double no);
Term where(const Term& condition, double yes, const Term& no);
/// An infinite bound is none.
Term clamp(const Term& x, double low, double high);

// Operands have one dtype, and a number takes the other operand's.
Term operator-(const Term& x);
Term operator~(const Term& x);
Term operator+(const Term& x, const Term& y);
Term operator-(const Term& x, const Term& y);
Term operator*(const Term& x, const Term& y);
Term operator/(const Term& x, const Term& y);
Term operator&(const Term& x, const Term& y);
Term operator|(const Term& x, const Term& y);
Term operator<(const Term& x, const Term& y);
Term operator+(const Term& x, double y);
Term operator-(const Term& x, double y);
Term operator-(double x, const Term& y);
Term operator*(const Term& x, double y);
Term operator/(const Term& x, double y);
Term operator/(double x, const Term& y);
Term operator<(const Term& x, double y);
Term operator>(const Term& x, double y);
Term equals(const Term& x, double y);
Term is_nan(const Term& x);
Term abs(const Term& x);
Term exp(const Term& x);
Term log(const Term& x);
Term sqrt(const Term& x);

}  // namespace spanlight::aten
