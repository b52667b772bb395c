#include "codegen/loops/math.h"

#include <array>
#include <initializer_list>
#include <limits>
#include <numbers>
#include <string_view>
#include <utility>

#include "codegen/loops/operations.h"

namespace spanlight::codegen {
namespace {

using Limits = std::numeric_limits<float>;

constexpr int kMantissaBits = 23;
constexpr int kExponentBias = 127;
/// ln 2 in two parts, the first so short that its product with an exponent is exact.
constexpr double kLn2High = 355.0 / 512;
constexpr double kLn2Low = std::numbers::ln2 - kLn2High;

/// The coefficients ascend.
Expr polynomial(Expr x, std::initializer_list<double> coefficients) {
  auto coefficient = std::rbegin(coefficients);
  Expr sum = x.like(*coefficient);
  while (++coefficient != std::rend(coefficients)) sum = multiply_add(sum, x, x.like(*coefficient));
  return sum;
}

Expr at_most(Expr x, double limit) { return minimum(x, x.like(limit)); }
Expr magnitude(Expr x) { return apply(Opcode::Abs, {x}); }

Expr with_sign_of(Expr x, Expr positive) {
  const Expr bits = bitcast(x, DType::Int32);
  const Expr sign = bits & bits.like(std::numeric_limits<int32_t>::min());
  return bitcast(bitcast(positive, DType::Int32) | sign, DType::Float32);
}

Expr power_of_two(Expr exponent) {
  return bitcast((exponent + exponent.like(kExponentBias)) << kMantissaBits, DType::Float32);
}

/// e^x as `2^exponent * (1 + fraction)`.
struct Exponential {
  Expr exponent;
  Expr fraction;
};

Exponential split_exponential(Expr x) {
  // Adding 1.5 * 2^23 rounds to a whole number, and leaves that number in the low bits.
  constexpr double kRounder = 12582912;
  constexpr int32_t kRounderBits = 0x4b400000;
  const Expr shifted = multiply_add(x, x.like(std::numbers::log2e), x.like(kRounder));
  const Expr whole = shifted - x.like(kRounder);
  const Expr rest = multiply_add(whole, x.like(-kLn2Low), multiply_add(whole, x.like(-kLn2High), x));
  // A minimax fit of (e^r - 1 - r) / r^2 for |r| <= ln(2) / 2.
  const Expr curve = polynomial(rest, {0.5, 0.16666543, 0.0416662821, 0.00836658251, 0.00139464453});
  const Expr bits = bitcast(shifted, DType::Int32);
  return {bits - bits.like(kRounderBits), multiply_add(curve, rest * rest, rest)};
}

/// In two steps, so that the result may be subnormal or overflow.
Expr scaled(Expr x, Expr exponent) {
  const Expr half = exponent >> 1;
  return x * power_of_two(half) * power_of_two(exponent - half);
}

Expr expand_exp(Expr x) {
  // Lanes that vanish compute on 0 instead, since an underflow is very slow and masked softmax is full of
  // them.
  const Expr vanishes = x < x.like(-104);
  const auto [exponent, fraction] = split_exponential(select(vanishes, x.like(0), at_most(x, 89)));
  return select(vanishes, x.like(0), scaled(fraction + x.like(1), exponent));
}

/// For arguments whose power of two is a normal number.
Expr moderate_expm1(Expr x) {
  const auto [exponent, fraction] = split_exponential(x);
  const Expr scale = power_of_two(exponent);
  return multiply_add(scale, fraction, scale - x.like(1));
}

Expr expand_expm1(Expr x) {
  constexpr double kOneIsLost = 20;
  return select(x.like(kOneIsLost) < x, expand_exp(x),
                moderate_expm1(maximum(at_most(x, kOneIsLost), x.like(-kOneIsLost))));
}

Expr expand_tanh(Expr x) {
  const Expr grown = moderate_expm1(at_most(magnitude(x), 10) * x.like(2));
  return with_sign_of(x, grown / (grown + x.like(2)));
}

Expr expand_erf(Expr x) {
  const Expr size = at_most(magnitude(x), 4);
  // Minimax fits: of erf(x) / x - 1 in x^2 below 1, and of log2(erfc(x)) in x - 1 from there to 4.
  const Expr near = polynomial(
      size * size, {0.128379129, -0.376123557, 0.112804116, -0.0267177069, 0.00492478896, -0.000566015302});
  const Expr far = polynomial(
      size - x.like(1), {-2.66841684, -3.80721238, -1.21651937, -0.0591878901, 0.013021786, -0.00165971117});
  const auto [exponent, fraction] = split_exponential(far * x.like(std::numbers::ln2));
  const Expr scale = power_of_two(exponent);
  const Expr tail = multiply_add(scale, fraction, scale);
  return with_sign_of(x, select(size < x.like(1), multiply_add(near, size, size), x.like(1) - tail));
}

Expr expand_log(Expr x) {
  constexpr int32_t kRootHalfBits = 0x3f3504f3;
  const Expr is_subnormal = x < x.like(Limits::min());
  const Expr bits = bitcast(select(is_subnormal, x * x.like(1 << kMantissaBits), x), DType::Int32);
  // x is 2^exponent * (1 + f) with 1 + f between the roots of 1/2 and 2, and log(1 + f) is 2 atanh(s).
  const Expr exponent = (bits - bits.like(kRootHalfBits)) >> kMantissaBits;
  const Expr f = bitcast(bits - (exponent << kMantissaBits), DType::Float32) - x.like(1);
  const Expr s = f / (f + x.like(2));
  const Expr series =
      multiply_add(s * s, polynomial(s * s, {2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9}), x.like(0) - f);
  const Expr octaves =
      cast(exponent, DType::Float32) - select(is_subnormal, x.like(kMantissaBits), x.like(0));
  const Expr ordinary = multiply_add(octaves, x.like(std::numbers::ln2), multiply_add(s, series, f));
  const Expr not_positive =
      select(equal(x, x.like(0)), x.like(-Limits::infinity()), x.like(Limits::quiet_NaN()));
  return select(x <= x.like(0), not_positive, select(x < x.like(Limits::infinity()), ordinary, x));
}

Expr expand_log1p(Expr x) {
  // The quotient undoes the rounding of 1 + x.
  const Expr sum = x + x.like(1);
  const Expr is_own_result = equal(sum, x.like(1)) | equal(x, x.like(Limits::infinity()));
  return select(is_own_result, x, expand_log(sum) * (x / (sum - x.like(1))));
}

}  // namespace

Expr math_function(const std::string& function, const std::vector<Expr>& arguments) {
  if (arguments.front().dtype() != DType::Float32) return call(function, arguments);
  static constexpr std::array<std::pair<std::string_view, Expr (*)(Expr)>, 6> kExpansions{{
      {"exp", expand_exp},
      {"expm1", expand_expm1},
      {"log", expand_log},
      {"log1p", expand_log1p},
      {"tanh", expand_tanh},
      {"erf", expand_erf},
  }};
  for (const auto& [name, expand] : kExpansions) {
    if (name == function) return expand(arguments.front());
  }
  return call(function + "f", arguments);
}

}  // namespace spanlight::codegen
