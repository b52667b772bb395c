#include "codegen/schedule/common/formula_lowering.h"

#include <algorithm>
#include <limits>

#include "codegen/loops/math.h"
#include "codegen/loops/operations.h"
#include "codegen/schedule/common/storage.h"
#include "core/support/error.h"

namespace spanlight::codegen {
namespace {

int64_t bits_of(DType dtype) { return 8 * size_of(dtype); }
bool is_signed(DType dtype) { return is_integer(dtype) && dtype != DType::UInt8; }

Expr negate(Expr x) { return is_float(x.dtype()) ? apply(Opcode::Negate, {x}) : x.like(0) - x; }

Expr absolute(Expr x) {
  if (is_float(x.dtype())) return apply(Opcode::Abs, {x});
  return is_signed(x.dtype()) ? select(x < x.like(0), negate(x), x) : x;
}

Expr divide(Opcode opcode, Expr x, Expr y) {
  if (is_float(x.dtype())) return opcode == Opcode::Divide ? x / y : math_function("fmod", {x, y});
  const Expr by_zero = equal(y, y.like(0));
  const Expr by_minus_one = is_signed(y.dtype()) ? equal(y, y.like(-1)) : y.builder().truth(false);
  const Expr result = apply(opcode, {x, select(by_zero | by_minus_one, y.like(1), y)});
  if (opcode == Opcode::Remainder) return result;
  return select(by_zero, x.like(0), select(by_minus_one, negate(x), result));
}

Expr shift(Opcode opcode, Expr x, Expr count) {
  if (x.dtype() == DType::Bool) return x & !count;
  const Expr last = count.builder().integer(bits_of(x.dtype()) - 1, x.dtype());
  const Expr is_valid = (count.like(0) <= count) & (count <= last);
  const Expr shifted = apply(opcode, {x, select(is_valid, count, last)});
  return opcode == Opcode::ShiftRight && is_signed(x.dtype()) ? shifted
                                                              : select(is_valid, shifted, x.like(0));
}

Expr integer_power(Expr x, Expr y) {
  const int64_t lanes = std::max(x.lanes(), y.lanes());
  const Variable result(x.like(1), lanes);
  const Variable square(x, lanes);
  const Variable bits(y, lanes);
  x.builder().loop(0, bits_of(y.dtype()), [&](const Index&) {
    result.set(result.get() * select(cast(bits.get() & y.like(1), DType::Bool), square.get(), x.like(1)));
    square.set(square.get() * square.get());
    bits.set(bits.get() >> 1);
  });
  // The bits of a negative exponent give the right power of 1 and -1, and every other power is a fraction.
  return select((y < y.like(0)) & differ(absolute(x), x.like(1)), x.like(0), result.get());
}

Expr power(Expr x, Expr y) {
  if (!is_float(x.dtype())) return integer_power(x, y);
  if (y.is_constant()) {
    // Not 0.5: a square root differs from C's pow at -0 and -inf.
    const double exponent = y.instruction().real;
    if (exponent == 1) return x;
    if (exponent == 2) return x * x;
    if (exponent == 3) return x * x * x;
    if (exponent == -1 || exponent == -2) return x.like(1) / power(x, y.like(-exponent));
  }
  return math_function("pow", {x, y});
}

bool is_one_plus_exp(const Formula::Term& term) {
  return term.primitive == Primitive::Add && term.arguments[0]->primitive == Primitive::Exp &&
         term.arguments[1]->primitive == Primitive::Constant && term.arguments[1]->value.number() == 1;
}

Expr lower(const Formula::Term& term, const std::vector<Expr>& in) {
  using enum Primitive;
  // clang-format off
  switch (term.primitive) {
    case Cast: return cast(in[0], term.dtype);
    case Add: case Multiply: case Min: case Max: return combine(term.primitive, in[0], in[1]);
    case Subtract: return in[0] - in[1];
    case Negate: return negate(in[0]);
    case Abs: return absolute(in[0]);
    case Divide: return divide(Opcode::Divide, in[0], in[1]);
    case Remainder: return divide(Opcode::Remainder, in[0], in[1]);
    case Sqrt: return apply(Opcode::Sqrt, in);
    case Exp: return math_function("exp", in);
    case Log: return math_function("log", in);
    case Erf: return math_function("erf", in);
    case Tanh: return math_function("tanh", in);
    case Floor: return apply(Opcode::Floor, in);
    case Ceil: return apply(Opcode::Ceil, in);
    case Truncate: return apply(Opcode::Truncate, in);
    case Round: return apply(Opcode::Round, in);
    case Power: return power(in[0], in[1]);
    case Library: return math_function(term.value.text(), in);
    case And: return in[0] & in[1];
    case Or: return in[0] | in[1];
    case Xor: return apply(Opcode::Xor, in);
    case Not: return term.dtype == DType::Bool ? !in[0] : apply(Opcode::Xor, {in[0], in[0].like(-1)});
    case ShiftLeft: return shift(Opcode::ShiftLeft, in[0], in[1]);
    case ShiftRight: return shift(Opcode::ShiftRight, in[0], in[1]);
    case Equal: return equal(in[0], in[1]);
    case NotEqual: return differ(in[0], in[1]);
    case Less: return in[0] < in[1];
    case LessEqual: return in[0] <= in[1];
    case Select: return select(in[0], in[1], in[2]);
    case Constant: case Operand: case Reduced: case Position: break;
  }
  // clang-format on
  fail("A formula's leaf has arguments");
}

}  // namespace

Expr FormulaLowering::operator()(const Formula& formula) {
  if (const auto found = known_.find(&*formula); found != known_.end()) return found->second;
  if (formula->primitive == Primitive::Constant)
    return constant_of(*builder_, formula->value, formula->dtype);
  if (is_one_plus_exp(*formula))
    return known_[&*formula] = one_plus_exp((*this)(formula->arguments[0]->arguments[0]));
  std::vector<Expr> arguments;
  for (const Formula& argument : formula->arguments) arguments.push_back((*this)(argument));
  return known_[&*formula] = arguments.empty() ? leaf_(*formula) : lower(*formula, arguments);
}

Expr combine(Primitive reduction, Expr x, Expr y) {
  const bool is_bool = x.dtype() == DType::Bool;
  switch (reduction) {
    case Primitive::Add:
      return is_bool ? x | y : x + y;
    case Primitive::Multiply:
      return is_bool ? x & y : x * y;
    case Primitive::Min:
      return minimum(x, y);
    default:
      return maximum(x, y);
  }
}

Expr combine_lanes(Primitive reduction, Expr x) {
  if (x.dtype() == DType::Bool)
    return reduction == Primitive::Add || reduction == Primitive::Max ? any(x) : !any(!x);
  for (int64_t half = x.lanes() / 2; half > 0; half /= 2) {
    const Expr low = slice(x, 0, half);
    x = combine(reduction, low, slice(x, half, half));
  }
  return x;
}

Expr identity_of(ProgramBuilder& builder, Primitive reduction, DType dtype) {
  if (reduction == Primitive::Add) return constant_of(builder, 0, dtype);
  if (reduction == Primitive::Multiply) return constant_of(builder, 1, dtype);
  const bool wants_highest = reduction == Primitive::Min;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (is_float(dtype)) return builder.real(wants_highest ? kInfinity : -kInfinity, dtype);
  if (dtype == DType::Bool) return builder.truth(wants_highest);
  if (dtype == DType::UInt8)
    return builder.integer(wants_highest ? std::numeric_limits<uint8_t>::max() : 0, dtype);
  const int64_t highest = std::numeric_limits<int64_t>::max() >> (bits_of(DType::Int64) - bits_of(dtype));
  return builder.integer(wants_highest ? highest : -highest - 1, dtype);
}

}  // namespace spanlight::codegen
