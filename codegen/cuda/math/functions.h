// The functions of C's math library on float64 scalars, each with C's name and C's special values.
#pragma once

#include "codegen/cuda/math/arithmetic.h"

namespace spanlight::codegen::math {

/// `x.high` may be any value, and `x.low` counts only where the result is neither 0 nor infinite.
Expr wide_exp(const Wide& x);
/// To about 65 bits, for a positive and finite x.
Wide wide_log(const Wide& x);
/// sin(x) / x for |x| <= pi / 2.
Expr sinc(Expr x);

Expr exp(Expr x);
Expr exp2(Expr x);
Expr expm1(Expr x);
Expr log(Expr x);
Expr log2(Expr x);
Expr log10(Expr x);
Expr log1p(Expr x);
Expr pow(Expr x, Expr y);
Expr sinh(Expr x);
Expr cosh(Expr x);
Expr tanh(Expr x);
Expr asinh(Expr x);
Expr acosh(Expr x);
Expr atanh(Expr x);

Expr sin(Expr x);
Expr cos(Expr x);
Expr tan(Expr x);
Expr asin(Expr x);
Expr acos(Expr x);
Expr atan(Expr x);
Expr atan2(Expr y, Expr x);
Expr hypot(Expr x, Expr y);

Expr erf(Expr x);
Expr erfc(Expr x);
Expr lgamma(Expr x);
Expr fmod(Expr x, Expr y);

}  // namespace spanlight::codegen::math
