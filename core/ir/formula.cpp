#include "core/ir/formula.h"

namespace spanlight {

Formula::Formula(Term term) : term_(std::make_shared<const Term>(std::move(term))) {}

Formula Formula::constant(Attribute value, DType dtype) {
  return Formula({.primitive = Primitive::Constant, .dtype = dtype, .value = std::move(value)});
}

Formula Formula::operand(int index, DType dtype) {
  return Formula({.primitive = Primitive::Operand, .dtype = dtype, .index = index});
}

Formula Formula::reduced(int index, DType dtype) {
  return Formula({.primitive = Primitive::Reduced, .dtype = dtype, .index = index});
}

Formula Formula::position() { return Formula({.primitive = Primitive::Position, .dtype = DType::Int64}); }

Formula Formula::like(Attribute value) const { return constant(std::move(value), term_->dtype); }

Formula apply(Primitive primitive, std::vector<Formula> arguments) {
  const bool compares = Primitive::Equal <= primitive && primitive <= Primitive::LessEqual;
  const DType dtype = compares ? DType::Bool : arguments.back()->dtype;
  return Formula({.primitive = primitive, .dtype = dtype, .arguments = std::move(arguments)});
}

Formula library(const char* function, std::vector<Formula> arguments) {
  const DType dtype = arguments.back()->dtype;
  return Formula({.primitive = Primitive::Library,
                  .dtype = dtype,
                  .arguments = std::move(arguments),
                  .value = function});
}

Formula cast(const Formula& x, DType dtype) {
  return x->dtype == dtype ? x : Formula({.primitive = Primitive::Cast, .dtype = dtype, .arguments = {x}});
}

Formula select(const Formula& condition, const Formula& yes, const Formula& no) {
  return apply(Primitive::Select, {condition, yes, no});
}

Formula operator-(const Formula& x) { return apply(Primitive::Negate, {x}); }
Formula operator+(const Formula& x, const Formula& y) { return apply(Primitive::Add, {x, y}); }
Formula operator-(const Formula& x, const Formula& y) { return apply(Primitive::Subtract, {x, y}); }
Formula operator*(const Formula& x, const Formula& y) { return apply(Primitive::Multiply, {x, y}); }
Formula operator/(const Formula& x, const Formula& y) { return apply(Primitive::Divide, {x, y}); }
Formula operator<(const Formula& x, const Formula& y) { return apply(Primitive::Less, {x, y}); }
Formula operator&(const Formula& x, const Formula& y) { return apply(Primitive::And, {x, y}); }
Formula operator|(const Formula& x, const Formula& y) { return apply(Primitive::Or, {x, y}); }
Formula operator+(const Formula& x, double y) { return x + x.like(y); }
Formula operator-(const Formula& x, double y) { return x - x.like(y); }
Formula operator*(const Formula& x, double y) { return x * x.like(y); }
Formula operator/(const Formula& x, double y) { return x / x.like(y); }
Formula operator<(const Formula& x, double y) { return x < x.like(y); }
Formula operator>(const Formula& x, double y) { return x.like(y) < x; }

}  // namespace spanlight
