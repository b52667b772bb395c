#include "codegen/loops/math.h"

#include <array>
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
/// A minimax fit of (e^r - 1 - r) / r^2 for |r| <= ln(2) / 2.
constexpr std::array kExpCurve{0.5, 0.16666543, 0.0416662821, 0.00836658251, 0.00139464453};

/// The coefficients ascend. Neighbours are joined in pairs, then pairs of pairs, which makes a shorter chain
/// of dependent instructions than Horner's rule.
Expr polynomial(Expr x, const std::vector<double>& coefficients) {
  std::vector<Expr> terms;
  for (const double coefficient : coefficients) terms.push_back(x.like(coefficient));
  for (Expr power = x; terms.size() > 1; power = power * power) {
    std::vector<Expr> pairs;
    for (size_t low = 0; low < terms.size(); low += 2) {
      pairs.push_back(low + 1 < terms.size() ? multiply_add(terms[low + 1], power, terms[low]) : terms[low]);
    }
    terms = std::move(pairs);
  }
  return terms.front();
}

Expr at_most(Expr x, double limit) { return minimum(x, x.like(limit)); }
Expr magnitude(Expr x) { return apply(Opcode::Abs, {x}); }

Expr with_sign_of(Expr x, Expr positive) {
  const Expr bits = bitcast(x, DType::Int32);
  const Expr sign = bits & bits.like(std::numeric_limits<int32_t>::min());
  return bitcast(bitcast(positive, DType::Int32) | sign, DType::Float32);
}

/// The whole number nearest to a product.
struct Nearest {
  Expr whole;
  /// An int32 whose low bits are `whole` plus a bias.
  Expr biased;
};

Nearest nearest(Expr x, Expr factor, int bias) {
  // From 2^23 to 2^24 floats are whole numbers, so this sum rounds the product and keeps it in its low bits.
  const Expr rounder = x.like((3 << (kMantissaBits - 1)) + bias);
  const Expr sum = multiply_add(x, factor, rounder);
  return {sum - rounder, bitcast(sum, DType::Int32)};
}

Expr power_of_two(Expr biased) { return bitcast(biased << kMantissaBits, DType::Float32); }

Expr rest_of_exp(Expr x, Expr whole) {
  return multiply_add(whole, x.like(-kLn2Low), multiply_add(whole, x.like(-kLn2High), x));
}

/// e^x / 2^whole - 1
Expr fraction_of_exp(Expr x, Expr whole) {
  const Expr rest = rest_of_exp(x, whole);
  return multiply_add(polynomial(rest, {kExpCurve.begin(), kExpCurve.end()}), rest * rest, rest);
}

/// factor * e^rest, by Horner's rule, which takes the fewest instructions.
Expr exp_of_rest(Expr rest, double factor) {
  Expr sum = rest.like(factor * kExpCurve.back());
  for (size_t power = kExpCurve.size() + 1; power-- > 0;)
    sum = multiply_add(sum, rest, rest.like(power < 2 ? factor : factor * kExpCurve[power - 2]));
  return sum;
}

Expr expand_exp(Expr x) {
  // Lanes that vanish compute on 0 instead, since an underflow is very slow and masked softmax is full of
  // them.
  const Expr vanishes = x < x.like(-104);
  const Expr bounded = select(vanishes, x.like(0), at_most(x, 89));
  // The power of two is two factors, so that the result may be subnormal or overflow.
  const auto [whole, biased] = nearest(bounded, x.like(std::numbers::log2e), 2 * kExponentBias);
  const Expr half = biased >> 1;
  const Expr scale = power_of_two(half);
  const Expr result =
      multiply_add(fraction_of_exp(bounded, whole), scale, scale) * power_of_two(biased - half);
  return select(vanishes, x.like(0), result);
}

/// For arguments whose power of two is a normal number.
Expr moderate_expm1(Expr x) {
  const auto [whole, biased] = nearest(x, x.like(std::numbers::log2e), kExponentBias);
  const Expr scale = power_of_two(biased);
  return multiply_add(scale, fraction_of_exp(x, whole), scale - x.like(1));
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

/// erf(x) is 1 - 2^(x * slope), and from 4 on it rounds to 1.
Expr expand_erf(Expr x) {
  const Expr size = at_most(magnitude(x), 4);
  // Minimax fits of log2(erfc(x)) / x, weighted by its effect on erf, and of (1 - 2^r) / r for |r| <= 1/2.
  const Expr slope = polynomial(size, {-1.62790709, -0.918443463, -0.14832984, 0.0278753438, -0.000296785151,
                                       -0.00180588917, 0.000549668014, -5.87291751e-05});
  const auto [whole, biased] = nearest(size, slope, kExponentBias);
  const Expr rest = multiply_add(size, slope, apply(Opcode::Negate, {whole}));
  const Expr curve = polynomial(
      rest, {-0.693147188, -0.240226511, -0.0555035711, -0.00961803078, -0.00133908669, -0.000154697334});
  const Expr scale = power_of_two(biased);
  return with_sign_of(x, multiply_add(curve, rest * scale, x.like(1) - scale));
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

Expr one_plus_exp(Expr x) {
  if (x.dtype() != DType::Float32) return math_function("exp", {x}) + x.like(1);
  // Nothing small matters beside the 1, and half of the power of two is a normal number up to overflow.
  constexpr double kIsLost = -20;
  const Expr bounded = maximum(at_most(x, 89), x.like(kIsLost));
  const auto [whole, biased] = nearest(bounded, x.like(std::numbers::log2e), kExponentBias - 1);
  return multiply_add(exp_of_rest(rest_of_exp(bounded, whole), 2), power_of_two(biased), x.like(1));
}

Expr softmax_weight(Expr x) {
  if (x.dtype() != DType::Float32) return math_function("exp", {x});
  constexpr double kVanishes = -87;
  const auto [whole, biased] = nearest(x, x.like(std::numbers::log2e), kExponentBias);
  return select(x < x.like(kVanishes), x.like(0),
                exp_of_rest(rest_of_exp(x, whole), 1) * power_of_two(biased));
}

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
