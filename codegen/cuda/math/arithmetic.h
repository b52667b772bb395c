// What the float64 math routines are written in: constants as operands, series, and numbers of twice the
// precision. It all relies on a MultiplyAdd that rounds once, and on no other fused or reordered operation.
#pragma once

#include <functional>
#include <limits>

#include "codegen/loops/operations.h"

namespace spanlight::codegen::math {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
inline constexpr int kMantissaBits = 52;
inline constexpr int kExponentBias = 1023;

inline Expr operator+(Expr x, double y) { return x + x.like(y); }
inline Expr operator-(Expr x, double y) { return x - x.like(y); }
inline Expr operator-(double x, Expr y) { return y.like(x) - y; }
inline Expr operator*(Expr x, double y) { return x * x.like(y); }
inline Expr operator/(double x, Expr y) { return y.like(x) / y; }
inline Expr operator<(Expr x, double y) { return x < x.like(y); }
inline Expr operator>(Expr x, double y) { return x.like(y) < x; }
inline Expr operator-(Expr x) { return apply(Opcode::Negate, {x}); }
inline Expr is(Expr x, double y) { return equal(x, x.like(y)); }
inline Expr magnitude(Expr x) { return apply(Opcode::Abs, {x}); }
inline Expr root(Expr x) { return apply(Opcode::Sqrt, {x}); }
inline Expr nearest(Expr x) { return apply(Opcode::Round, {x}); }
inline Expr is_finite(Expr x) { return magnitude(x) < kInfinity; }

/// Whether the sign bit is set, as it is in -0.
Expr has_sign(Expr x);
Expr copy_sign(Expr x, Expr sign);
/// `x * 2^exponent`, for an int64 exponent of up to twice the range of a normal number's.
Expr scale(Expr x, Expr exponent);
/// The sum of `coefficient(n) * x^n` for n below `terms`.
Expr series(Expr x, int terms, const std::function<double(int n)>& coefficient);
double factorial(int n);
inline double alternating(int n) { return n % 2 == 0 ? 1 : -1; }

/// The sum of two finite doubles, the second of which holds what the first has no room for.
struct Wide {
  Expr high;
  Expr low;
};

struct WideConstant {
  double high = 0;
  double low = 0;

  Wide like(Expr x) const { return {x.like(high), x.like(low)}; }
};

inline Wide widened(Expr x) { return {x, x.like(0)}; }
Wide exact_sum(Expr x, Expr y);
Wide exact_product(Expr x, Expr y);
Wide operator+(const Wide& x, const Wide& y);
Wide operator-(const Wide& x, const Wide& y);
Wide operator*(const Wide& x, const Wide& y);

}  // namespace spanlight::codegen::math
