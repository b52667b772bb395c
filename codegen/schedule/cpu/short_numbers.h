// A plain sum of numbers with few bits, such as whole ones, may be exact. The schedules that round in other
// ways leave such numbers to it.
#pragma once

#include "codegen/loops/operations.h"

namespace spanlight::codegen {

/// Takes the bits of some float32, joined by "or". Tells whether any of them uses the end of its significand.
inline Expr are_long(Expr bits) {
  constexpr int64_t kLastBitsOfSignificand = 0xf;
  return differ(bits & bits.like(kLastBitsOfSignificand), bits.like(0));
}

}  // namespace spanlight::codegen
