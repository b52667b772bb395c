#include "codegen/loops/dot.h"

#include "codegen/loops/operations.h"

namespace spanlight::codegen {
namespace {

constexpr int kWordBits = 32;
constexpr int kByteBits = 8;

Expr low_bfloat16(Expr word) { return bitcast(word << (kWordBits / 2), DType::Float32); }
Expr high_bfloat16(Expr word) { return bitcast(word & word.like(-0x10000), DType::Float32); }

Expr portable_dot(Expr sums, Expr left, Expr right) {
  if (is_float(sums.dtype())) {
    // The high pair first, as vdpbf16ps adds them.
    sums = multiply_add(high_bfloat16(left), high_bfloat16(right), sums);
    return multiply_add(low_bfloat16(left), low_bfloat16(right), sums);
  }
  for (int low = 0; low < kWordBits; low += kByteBits) {
    const Expr without_sign = (left >> low) & left.like(0xff);
    const Expr with_sign = (right << (kWordBits - kByteBits - low)) >> (kWordBits - kByteBits);
    sums = sums + (without_sign * with_sign);
  }
  return sums;
}

}  // namespace

Expr dot_words(MicroKernel kernel, Expr sums, Expr left, Expr right) {
  left = splat(left, sums.lanes());
  if (kernel == MicroKernel::Portable) return portable_dot(sums, left, right);
  return sums.builder().compute({.opcode = Opcode::Dot,
                                 .type = sums.type(),
                                 .operands = {sums.id(), left.id(), right.id()},
                                 .integer = static_cast<int64_t>(kernel),
                                 .name = to_string(kernel)});
}

}  // namespace spanlight::codegen
