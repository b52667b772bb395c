// The circular functions, their inverses, and the length of a vector.
#include <array>
#include <numbers>

#include "codegen/cuda/math/functions.h"

namespace spanlight::codegen::math {
namespace {

using std::numbers::pi;

constexpr WideConstant kHalfPi{pi / 2, 6.123233995736766e-17};
constexpr double kRestOfHalfPi = -1.4973849048591698e-33;

/// 2 / pi in base 2^48, as far as the largest double needs it.
constexpr std::array<int64_t, 25> kDigitsOfTwoOverPi{
    0xa2f9836e4e44, 0x1529fc2757d1, 0xf534ddc0db62, 0x95993c439041, 0xfe5163abdebb,
    0xc561b7246e3a, 0x424dd2e00649, 0x2eea09d1921c, 0xfe1deb1cb129, 0xa73ee88235f5,
    0x2ebb4484e99c, 0x7026b45f7e41, 0x3991d6398353, 0x39f49c845f8b, 0xbdf9283b1ff8,
    0x97ffde05980f, 0xef2f118b5a0a, 0x6d1f6d367ecf, 0x27cb09b74f46, 0x3f669e5fea2d,
    0x7527bac7ebe5, 0xf17b3d0739f7, 0x8a5292ea6bfb, 0x5fb11f8d5d08, 0x56033046fc7b};

/// An angle as a number of right angles, which is right modulo 4, and at most half of one more or less.
struct Angle {
  Expr quarters;
  Expr rest;
};

Angle reduce_moderate(Expr x) {
  const Expr quarters = nearest(x * (2 / pi));
  Expr rest = x;
  for (const double part : {kHalfPi.high, kHalfPi.low, kRestOfHalfPi})
    rest = multiply_add(quarters, x.like(-part), rest);
  return {quarters, rest};
}

/// Multiplies by 2 / pi a digit at a time. Each product is exact, and sheds its whole turns at once.
Angle reduce_huge(Expr x) {
  ProgramBuilder& builder = x.builder();
  const Variable shifted(x, 1);
  const Variable quarters(x.like(0), 1);
  const Variable high(x.like(0), 1);
  const Variable low(x.like(0), 1);
  builder.loop(0, std::ssize(kDigitsOfTwoOverPi), [&](const Index& place) {
    Expr digit = x.like(0);
    for (int64_t index = 0; index < std::ssize(kDigitsOfTwoOverPi); ++index)
      digit = select(builder.less(index - 1, place), x.like(kDigitsOfTwoOverPi.at(index)), digit);
    shifted.set(shifted.get() * 0x1p-48);
    const Wide product = exact_product(shifted.get(), digit);
    for (const Expr part : {product.high, product.low}) {
      const Wide sum = Wide{high.get(), low.get()} + widened(part - (nearest(part * 0.25) * 4));
      const Expr whole = nearest(sum.high);
      const Wide fraction = exact_sum(sum.high - whole, sum.low);
      quarters.set(quarters.get() + whole);
      high.set(fraction.high);
      low.set(fraction.low);
    }
  });
  return {quarters.get(), (Wide{high.get(), low.get()} * kHalfPi.like(x)).high};
}

Angle reduce(Expr x) {
  const Angle moderate = reduce_moderate(x);
  const Variable quarters(moderate.quarters, 1);
  const Variable rest(moderate.rest, 1);
  x.builder().branch(magnitude(x) > 0x1p30, [&] {
    const Angle huge = reduce_huge(x);
    quarters.set(huge.quarters);
    rest.set(huge.rest);
  });
  return {quarters.get(), rest.get()};
}

Expr sine_of(const Angle& angle, int more_quarters) {
  const Expr quarters = cast(angle.quarters, DType::Int32) + more_quarters;
  const auto has_bit = [&](int bit) { return cast(quarters & quarters.like(bit), DType::Bool); };
  const Expr sine = angle.rest * sinc(angle.rest);
  const Expr cosine =
      series(angle.rest * angle.rest, 10, [](int n) { return alternating(n) / factorial(2 * n); });
  const Expr value = select(has_bit(1), cosine, sine);
  return select(has_bit(2), -value, value);
}

/// For 0 <= x <= 1.
Expr small_atan(Expr x) {
  const Expr is_turned = x > std::numbers::sqrt2 - 1;
  const Expr t = select(is_turned, (x - 1) / (x + 1), x);
  const Expr angle = t * series(t * t, 21, [](int n) { return alternating(n) / ((2 * n) + 1); });
  return select(is_turned, (angle + (kHalfPi.low / 2)) + (kHalfPi.high / 2), angle);
}

Expr other_leg(Expr x) { return root((1 - x) * (x + 1)); }

}  // namespace

Expr sinc(Expr x) {
  return series(x * x, 12, [](int n) { return alternating(n) / factorial((2 * n) + 1); });
}

Expr sin(Expr x) { return select(is(x, 0), x, sine_of(reduce(x), 0)); }
Expr cos(Expr x) { return sine_of(reduce(x), 1); }

Expr tan(Expr x) {
  const Angle angle = reduce(x);
  const Expr sine = sine_of(angle, 0);
  return select(is(x, 0), x, sine / sine_of(angle, 1));
}

Expr atan2(Expr y, Expr x) {
  const Expr rise = magnitude(y);
  const Expr run = magnitude(x);
  // Two zeros or two infinities have no quotient.
  const Expr slope =
      select(equal(rise, run), cast(rise > 0.0, DType::Float64), minimum(rise, run) / maximum(rise, run));
  const Expr small = small_atan(slope);
  const Expr acute = select(run < rise, kHalfPi.high - (small - kHalfPi.low), small);
  return copy_sign(select(has_sign(x), pi - (acute - (2 * kHalfPi.low)), acute), y);
}

Expr asin(Expr x) { return atan2(x, other_leg(x)); }
Expr acos(Expr x) { return atan2(other_leg(x), x); }
Expr atan(Expr x) { return atan2(x, x.like(1)); }

Expr hypot(Expr x, Expr y) {
  const Expr larger = maximum(magnitude(x), magnitude(y));
  // A power of two keeps the squares in range, and costs no accuracy.
  const Expr unit =
      select(larger > 0x1p400, x.like(0x1p-600), select(larger < 0x1p-400, x.like(0x1p600), x.like(1)));
  const Expr across = x * unit;
  const Expr along = y * unit;
  return select(is(magnitude(x), kInfinity) | is(magnitude(y), kInfinity), x.like(kInfinity),
                root(multiply_add(across, across, along * along)) / unit);
}

}  // namespace spanlight::codegen::math
