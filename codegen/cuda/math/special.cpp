// The error function, the logarithm of the gamma function, and the exact remainder.
#include <array>
#include <cmath>
#include <numbers>

#include "codegen/cuda/math/functions.h"

namespace spanlight::codegen::math {
namespace {

using std::numbers::pi;

/// Below it erf is summed, and above it erfc.
constexpr double kSmallErfArgument = 0.5;

Expr small_erf(Expr x) {
  return x * series(x * x, 13, [](int n) {
           return 2 * std::numbers::inv_sqrtpi * alternating(n) / (factorial(n) * ((2 * n) + 1));
         });
}

/// erfc(x) is x e^(-x^2) / pi times the integral of e^(-t^2) / (t^2 + x^2). The trapezoid rule finds that to
/// within e^(-(pi / step)^2), given a term for the integrand's poles while they are near.
Expr large_erfc(Expr size) {
  constexpr double kStep = 0.5;
  constexpr double kVanishes = 30;
  const Expr x = minimum(size, size.like(kVanishes));
  const Wide square = exact_product(x, x);
  Expr sum = x.like(0);
  for (int point = 13; point >= 0; --point) {
    const double t = point * kStep;
    sum = sum + ((point == 0 ? 1 : 2) * std::exp(-t * t) / (square.high + (t * t)));
  }
  const Expr poles = select(x < pi / kStep, 2 / (1 - exp(x * (2 * pi / kStep))), x.like(0));
  return multiply_add(sum * x * (kStep / pi), wide_exp({-square.high, -square.low}), poles);
}

/// Stirling's series, for x >= 12.
Wide large_lgamma(const Wide& x) {
  constexpr WideConstant kLogOfRootOfTwoPi{0.9189385332046728, -3.8782941580672414e-17};
  static constexpr std::array kTerms{1.0 / 12,   -1.0 / 360,      1.0 / 1260, -1.0 / 1680,
                                     1.0 / 1188, -691.0 / 360360, 1.0 / 156,  -3617.0 / 122400};
  const Expr inverse = 1 / x.high;
  const Expr tail = inverse * series(inverse * inverse, kTerms.size(), [](int n) { return kTerms.at(n); });
  const Wide main_part = (x - widened(tail.like(0.5))) * (wide_log(x) - widened(tail.like(1)));
  return main_part + (kLogOfRootOfTwoPi.like(tail) + exact_sum(tail, tail.like(-0.5)));
}

/// For a positive x whose result is finite. Gamma(x + n) is Gamma(x) times x (x + 1) ... (x + n - 1).
Wide positive_lgamma(Expr x) {
  constexpr int kShift = 12;
  const Expr is_shifted = x < kShift;
  const Expr small = minimum(x, x.like(kShift));
  Wide product = widened(small);
  for (int step = 1; step < kShift; ++step) product = product * exact_sum(small, x.like(step));
  const Wide divisor{select(is_shifted, product.high, x.like(1)), select(is_shifted, product.low, x.like(0))};
  const Wide shifted = large_lgamma(exact_sum(x, select(is_shifted, x.like(kShift), x.like(0))));
  return shifted - wide_log(divisor);
}

/// A finite magnitude is `whole * 2^exponent`.
struct Digits {
  Expr whole;
  Expr exponent;
};

Digits digits_of(Expr x) {
  const Expr bits = bitcast(magnitude(x), DType::Int64);
  // A subnormal number has the exponent of the smallest normal one, and no hidden bit.
  const Expr biased = maximum(bits >> kMantissaBits, bits.like(1));
  return {bits - ((biased - 1) << kMantissaBits), biased - (kExponentBias + kMantissaBits)};
}

}  // namespace

Expr erf(Expr x) {
  const Expr size = magnitude(x);
  return copy_sign(select(size < kSmallErfArgument, small_erf(size), 1 - large_erfc(size)), x);
}

Expr erfc(Expr x) {
  const Expr tail = large_erfc(magnitude(x));
  return select(magnitude(x) < kSmallErfArgument, 1 - small_erf(x), select(x < 0.0, 2 - tail, tail));
}

Expr lgamma(Expr x) {
  const Expr size = magnitude(x);
  const Wide positive = positive_lgamma(size);
  // Gamma(x) Gamma(-x) is -pi / (x sin(pi x)).
  const Expr fraction = magnitude(x - nearest(x));
  const Wide sine = exact_product(fraction, sinc(fraction * pi));
  const Wide reflected = widened(x.like(0)) - positive - wide_log(sine) - wide_log(widened(size));
  const Expr ordinary = select(x < 0.0, reflected.high, positive.high);
  // Near its overflow the result is x (log(x) - 1) to the last place.
  const Expr finite = select(x > 1e300, x * (log(size) - 1), ordinary);
  const Expr is_pole = ((x < 0.5) & is(fraction, 0)) | is(size, kInfinity);
  return select(is_pole, x.like(kInfinity), select(is(x, 1) | is(x, 2), x.like(0), finite));
}

Expr fmod(Expr x, Expr y) {
  constexpr int kSpareBits = 10;
  constexpr int64_t kMostSteps = (2 * kExponentBias / kSpareBits) + 2;
  const Digits dividend = digits_of(x);
  const Digits divisor = digits_of(y);
  const Expr modulus = maximum(divisor.whole, divisor.whole.like(1));
  const Expr gap = maximum(dividend.exponent - divisor.exponent, modulus.like(0));
  const Expr steps = apply(Opcode::Quotient, {gap, gap.like(kSpareBits)}) + 1;
  // Long division, by as many bits at a time as an int64 has to spare.
  const Variable rest(dividend.whole, 1);
  x.builder().loop(0, as_index(steps, {1, kMostSteps}), [&](const Index& step) {
    const Expr done = cast(x.builder().value(step * kSpareBits), DType::Int64);
    const Expr shifted = apply(Opcode::ShiftLeft, {rest.get(), minimum(gap - done, gap.like(kSpareBits))});
    rest.set(apply(Opcode::Modulo, {shifted, modulus}));
  });
  const Expr remainder = copy_sign(scale(cast(rest.get(), DType::Float64), divisor.exponent), x);
  const Expr is_defined = is_finite(x) & (magnitude(y) > 0.0);
  return select(is_defined, select(magnitude(x) < magnitude(y), x, remainder), x.like(kNan));
}

}  // namespace spanlight::codegen::math
