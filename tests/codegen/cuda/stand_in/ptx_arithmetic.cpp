#include "tests/codegen/cuda/stand_in/ptx_arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/support/error.h"

namespace spanlight::stand_in {
namespace {

using enum Operation;
using Operands = std::array<uint64_t, 4>;
/// It holds every value of every integer type, and the products of signed ones.
using Integer = __int128;

Integer integer_of(uint64_t bits, ScalarType type) {
  const uint64_t value = extended(bits, type);
  return type.kind == 's' ? Integer{static_cast<int64_t>(value)} : Integer{value};
}

double real_of(uint64_t bits, ScalarType type) {
  if (type.bits == 16) return std::bit_cast<_Float16>(static_cast<uint16_t>(bits));
  return type.bits == 32 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
}

template <typename Number>
uint64_t rounded(Number value, ScalarType type) {
  if (type.bits == 16) return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
  if (type.bits == 32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return std::bit_cast<uint64_t>(static_cast<double>(value));
}

template <typename Number>
int order_of(Number x, Number y) {
  if (x == y) return kEqual;
  if (x < y) return kLess;
  return x > y ? kGreater : kUnordered;
}

uint64_t convert(const Statement& statement, uint64_t bits) {
  const ScalarType to = statement.type;
  if (statement.source.kind != 'f') {
    const Integer value = integer_of(bits, statement.source);
    return to.kind == 'f' ? rounded(value, to) : extended(value, to);
  }
  double value = real_of(bits, statement.source);
  if (statement.rounding == 'n') value = std::nearbyint(value);
  if (statement.rounding == 'z') value = std::trunc(value);
  if (statement.rounding == 'm') value = std::floor(value);
  if (statement.rounding == 'p') value = std::ceil(value);
  if (to.kind == 'f') return rounded(value, to);
  if (std::isnan(value)) return 0;
  const Integer limit = Integer{1} << (to.kind == 's' ? to.bits - 1 : to.bits);
  const auto whole = static_cast<Integer>(std::clamp(value, -0x1p65, 0x1p65));
  return std::clamp<Integer>(whole, to.kind == 's' ? -limit : 0, limit - 1);
}

/// A double has enough bits that rounding it again to a narrower float is exact, but for a fused product.
double evaluate_real(const Statement& statement, double x, double y, double z) {
  // clang-format off
  switch (statement.operation) {
    case Add: return x + y;
    case Subtract: return x - y;
    case Multiply: return x * y;
    case MultiplyAdd: return statement.type.bits == 32 ? std::fmaf(x, y, z) : std::fma(x, y, z);
    case Divide: return x / y;
    case Negate: return -x;
    case Abs: return std::abs(x);
    case Min: return std::fmin(x, y);
    case Max: return std::fmax(x, y);
    case Root: return std::sqrt(x);
    case Reciprocal: return 1 / x;
    case CopySign: return std::copysign(y, x);
    default: fail("an instruction is not defined on floats");
  }
  // clang-format on
}

uint64_t low_bits(uint64_t count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

uint64_t permute(const Operands& in) {
  const uint64_t bytes = (in[1] << 32) | (in[0] & low_bits(32));
  uint64_t result = 0;
  for (int place = 0; place < 4; ++place) {
    const uint64_t choice = in[2] >> (4 * place);
    const auto byte = static_cast<int8_t>(bytes >> (8 * (choice & 7)));
    result |= uint64_t{static_cast<uint8_t>((choice & 8) != 0 ? byte >> 7 : byte)} << (8 * place);
  }
  return result;
}

uint64_t evaluate_integer(const Statement& statement, const Operands& in) {
  const ScalarType type = statement.type;
  const Integer x = integer_of(in[0], type);
  const Integer y = integer_of(in[1], type);
  const uint64_t product = (static_cast<unsigned __int128>(x) * y) >> (statement.is_high ? type.bits : 0);
  const uint32_t count = std::min<uint32_t>(in[1], type.bits);
  const auto length = static_cast<uint8_t>(in[2]);
  const uint64_t pair = (in[1] << 32) | (in[0] & low_bits(32));
  // clang-format off
  switch (statement.operation) {
    case Add: return x + y;
    case Subtract: return x - y;
    case Multiply: return product;
    case MultiplyAdd: return product + in[2];
    case Divide: return y == 0 ? -1 : x / y;
    case Remainder: return y == 0 ? -1 : x % y;
    case Negate: return -x;
    case Abs: return x < 0 ? -x : x;
    case Min: return std::min(x, y);
    case Max: return std::max(x, y);
    case And: return x & y;
    case Or: return x | y;
    case Xor: return x ^ y;
    case Not: return ~x;
    case ShiftLeft: return x << count;
    case ShiftRight: return x >> count;
    case FunnelLeft: return pair << (in[2] % 32) >> 32;
    case FunnelRight: return pair >> (in[2] % 32);
    case ExtractBits: return length == 0 ? 0 : extended(x >> count, {type.kind, length});
    case InsertBits: return y ^ ((y ^ (x << length)) & (low_bits(static_cast<uint8_t>(in[3])) << length));
    case Permute: return permute(in);
    default: fail("an instruction is not defined on integers");
  }
  // clang-format on
}

}  // namespace

uint64_t evaluate(const Statement& statement, const Operands& operands) {
  const ScalarType type = statement.type;
  const auto real = [&](size_t index) { return real_of(operands[index], type); };
  const auto integer = [&](size_t index) { return integer_of(operands[index], type); };
  switch (statement.operation) {
    case Move:
      return extended(operands[0] + statement.offset, type);
    case Select:
      return operands[2] != 0 ? operands[0] : operands[1];
    case Convert:
      return convert(statement, operands[0]);
    case Compare: {
      const int order = type.kind == 'f' ? order_of(real(0), real(1)) : order_of(integer(0), integer(1));
      return (statement.orders & order) != 0 ? 1 : 0;
    }
    default:
      if (type.kind == 'f') return rounded(evaluate_real(statement, real(0), real(1), real(2)), type);
      return extended(evaluate_integer(statement, operands),
                      {type.kind, statement.is_wide ? 2 * type.bits : type.bits});
  }
}

}  // namespace spanlight::stand_in
