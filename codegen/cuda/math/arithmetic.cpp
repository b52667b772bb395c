#include "codegen/cuda/math/arithmetic.h"

namespace spanlight::codegen::math {
namespace {

/// Exact where `high` is the larger.
Wide normalised(Expr high, Expr low) {
  const Expr sum = high + low;
  return {sum, low - (sum - high)};
}

}  // namespace

Expr has_sign(Expr x) { return bitcast(x, x.dtype() == DType::Float32 ? DType::Int32 : DType::Int64) < 0.0; }

Expr copy_sign(Expr x, Expr sign) { return select(has_sign(sign), -magnitude(x), magnitude(x)); }

Expr scale(Expr x, Expr exponent) {
  const auto power = [](Expr n) { return bitcast((n + kExponentBias) << kMantissaBits, DType::Float64); };
  const Expr half = exponent >> 1;
  const Expr partly = x * power(half);
  return partly * power(exponent - half);
}

Expr series(Expr x, int terms, const std::function<double(int n)>& coefficient) {
  Expr sum = x.like(coefficient(terms - 1));
  for (int n = terms - 2; n >= 0; --n) sum = multiply_add(sum, x, x.like(coefficient(n)));
  return sum;
}

double factorial(int n) { return n <= 1 ? 1 : n * factorial(n - 1); }

Wide exact_sum(Expr x, Expr y) {
  const Expr sum = x + y;
  const Expr share_of_y = sum - x;
  const Expr lost_of_x = x - (sum - share_of_y);
  return {sum, lost_of_x + (y - share_of_y)};
}

Wide exact_product(Expr x, Expr y) {
  const Expr product = x * y;
  return {product, multiply_add(x, y, -product)};
}

Wide operator+(const Wide& x, const Wide& y) {
  const Wide sum = exact_sum(x.high, y.high);
  return normalised(sum.high, sum.low + (x.low + y.low));
}

Wide operator-(const Wide& x, const Wide& y) { return x + Wide{-y.high, -y.low}; }

Wide operator*(const Wide& x, const Wide& y) {
  const Wide product = exact_product(x.high, y.high);
  return normalised(product.high, multiply_add(x.high, y.low, multiply_add(x.low, y.high, product.low)));
}

}  // namespace spanlight::codegen::math
