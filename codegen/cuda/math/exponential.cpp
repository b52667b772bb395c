// Exponentials, logarithms, powers and the hyperbolic functions.
#include <bit>
#include <numbers>

#include "codegen/cuda/math/functions.h"

namespace spanlight::codegen::math {
namespace {

constexpr WideConstant kLn2{std::numbers::ln2, 2.3190468138462996e-17};
constexpr WideConstant kLog2OfE{std::numbers::log2e, 2.0355273740931033e-17};
constexpr WideConstant kLog10OfE{std::numbers::log10e, 1.098319650216765e-17};
constexpr WideConstant kTwoThirds{2.0 / 3, 3.700743415417188e-17};
/// Beyond it, an exponential is 0 or infinite.
constexpr double kLargestExponent = 800;
/// Beyond it, the 1 in e^x - 1 or the e^x is lost.
constexpr double kOneIsLost = 40;

Expr clamp(Expr x, double limit) { return maximum(minimum(x, x.like(limit)), x.like(-limit)); }

/// e^x is `2^exponent * (1 + fraction)`.
struct SplitExp {
  Expr exponent;
  Wide fraction;
};

SplitExp split_exp(const Wide& x) {
  const Expr whole = nearest(x.high * std::numbers::log2e);
  const Expr exact_rest = multiply_add(whole, whole.like(-kLn2.high), x.high);
  const Wide rest = exact_sum(exact_rest, multiply_add(whole, whole.like(-kLn2.low), x.low));
  const Expr curve = series(rest.high, 13, [](int n) { return 1 / factorial(n + 2); });
  const Expr correction = multiply_add(rest.low, rest.high, rest.low);
  return {cast(whole, DType::Int64), {rest.high, multiply_add(rest.high * rest.high, curve, correction)}};
}

/// A logarithm is `ordinary` where x is positive and finite.
Expr with_limits_of_log(Expr x, Expr ordinary) {
  const Expr limit = select(is(x, 0), x.like(-kInfinity), select(x < 0.0, x.like(kNan), x));
  return select((x > 0.0) & (x < kInfinity), ordinary, limit);
}

Expr scaled_log(Expr x, const WideConstant& factor) {
  return with_limits_of_log(x, (wide_log(widened(x)) * factor.like(x)).high);
}

/// It stays finite for a little longer than e^x does.
Expr half_of_exp(Expr x) {
  const Wide lowered = exact_sum(clamp(x, kLargestExponent), x.like(-kLn2.high));
  return wide_exp({lowered.high, lowered.low - kLn2.low});
}

/// log(1 + excess), or log(2 * size) where the excess, which is about twice the size, might overflow.
Expr inverse_hyperbolic(Expr size, Expr excess) {
  const Expr is_huge = size > 1e18;
  const Expr logarithm = log1p(select(is_huge, size, excess));
  return select(is_huge, logarithm + kLn2.high, logarithm);
}

}  // namespace

Expr wide_exp(const Wide& x) {
  const Expr bounded = clamp(x.high, kLargestExponent);
  const auto [exponent, fraction] =
      split_exp({bounded, select(equal(bounded, x.high), x.low, x.low.like(0))});
  const Wide sum = exact_sum(bounded.like(1), fraction.high);
  return scale(sum.high + (sum.low + fraction.low), exponent);
}

Wide wide_log(const Wide& x) {
  constexpr int kLift = 64;
  const Expr one = x.high.like(1);
  const Expr is_subnormal = x.high < std::numeric_limits<double>::min();
  const Expr bits = bitcast(select(is_subnormal, x.high * 0x1p64, x.high), DType::Int64);
  // x is 2^exponent * m with m between the roots of 1/2 and 2, and log(m) is 2 atanh((m - 1) / (m + 1)).
  const Expr root_of_half = bits.builder().integer(std::bit_cast<int64_t>(std::numbers::sqrt2 / 2));
  const Expr exponent = (bits - root_of_half) >> kMantissaBits;
  const Expr m = bitcast(bits - (exponent << kMantissaBits), DType::Float64);
  const Wide divisor = exact_sum(m, one);
  const Expr quotient = (m - one) / divisor.high;
  const Expr left = multiply_add(-quotient, divisor.low, multiply_add(-quotient, divisor.high, m - one));
  const Wide s{quotient, left / divisor.high};
  const Wide square = s * s;
  const Expr tail = square.high * series(square.high, 12, [](int n) { return 2.0 / ((2 * n) + 5); });
  const Wide log_of_m = s * (widened(one.like(2)) + (square * (kTwoThirds.like(one) + widened(tail))));
  const Expr octaves = cast(select(is_subnormal, exponent - kLift, exponent), DType::Float64);
  return (widened(octaves) * kLn2.like(one)) + (log_of_m + widened(x.low / x.high));
}

Expr exp(Expr x) { return wide_exp(widened(x)); }

Expr exp2(Expr x) { return wide_exp(widened(clamp(x, 2 * kLargestExponent)) * kLn2.like(x)); }

Expr expm1(Expr x) {
  const auto [exponent, fraction] = split_exp(widened(clamp(x, kOneIsLost)));
  const Expr power = scale(x.like(1), exponent);
  const Wide result = exact_sum(power, x.like(-1)) + exact_sum(fraction.high * power, fraction.low * power);
  return select(x > kOneIsLost, exp(x), copy_sign(result.high, x));
}

Expr log(Expr x) { return with_limits_of_log(x, wide_log(widened(x)).high); }
Expr log2(Expr x) { return scaled_log(x, kLog2OfE); }
Expr log10(Expr x) { return scaled_log(x, kLog10OfE); }

Expr log1p(Expr x) {
  const Wide sum = exact_sum(x.like(1), x);
  return select(is(sum.high, 1), x, with_limits_of_log(sum.high, wide_log(sum).high));
}

Expr pow(Expr x, Expr y) {
  const Expr size = magnitude(x);
  const Wide logarithm = wide_log(widened(size));
  // The rough product settles every case with a zero, an infinity or an overflow in it.
  const Expr rough = with_limits_of_log(size, logarithm.high) * y;
  const Wide fine = logarithm * widened(y);
  const Expr is_ordinary = magnitude(rough) < kLargestExponent;
  const Expr power = select(is(size, 1) & !is_nan(y), x.like(1),
                            wide_exp({select(is_ordinary, fine.high, rough), fine.low}));
  const Expr is_whole = equal(nearest(y), y);
  const Expr is_odd = is_whole & differ(nearest(y * 0.5), y * 0.5);
  const Expr is_complex = (x < 0.0) & is_finite(x) & !is_whole;
  const Expr result = select(is_complex, x.like(kNan), select(is_odd, copy_sign(power, x), power));
  return select(is(y, 0) | is(x, 1), x.like(1), result);
}

Expr sinh(Expr x) {
  const Expr size = magnitude(x);
  const Expr grown = expm1(minimum(size, x.like(kOneIsLost)));
  return copy_sign(select(size > kOneIsLost, half_of_exp(size), (grown + (grown / (grown + 1))) * 0.5), x);
}

Expr cosh(Expr x) {
  const Expr half = half_of_exp(magnitude(x));
  return half + (0.25 / half);
}

Expr tanh(Expr x) {
  const Expr grown = expm1(minimum(magnitude(x) * 2, x.like(kOneIsLost)));
  return copy_sign(grown / (grown + 2), x);
}

Expr asinh(Expr x) {
  const Expr size = magnitude(x);
  const Expr square = size * size;
  return copy_sign(inverse_hyperbolic(size, size + (square / (root(square + 1) + 1))), x);
}

Expr acosh(Expr x) {
  const Expr above = x - 1;
  return select(x < 1.0, x.like(kNan), inverse_hyperbolic(x, above + root(above * (x + 1))));
}

Expr atanh(Expr x) {
  const Expr size = magnitude(x);
  return copy_sign(log1p((size * 2) / (1 - size)) * 0.5, x);
}

}  // namespace spanlight::codegen::math
