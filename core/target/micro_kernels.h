// Which instructions multiply a product's operands.
#pragma once

#include <cstdint>
#include <string>

#include "core/target/target.h"

namespace spanlight {

/// All that take the same operands give the same sums, but for their order.
enum class MicroKernel : uint8_t {
  /// Each element is widened to the type of the sums. Any device has it.
  Fma,
  /// Pairs of bfloat16 or quads of bytes are taken apart by shifts, and multiplied one by one.
  Portable,
  Vpmaddwd,
  Vnni,
  Avx512Bf16,
  Amx,
  /// A GPU's tensor cores.
  Mma,
};

/// `fma`, `portable`, `vpmaddwd`, `vnni`, `avx512_bf16`, `amx` or `mma`.
std::string to_string(MicroKernel kernel);

/// How many neighbours along the sum a CPU wants in one 32-bit word: 2 of bfloat16, 4 of uint8 times int8,
/// or 1.
int64_t interleave_for(DType left, DType right);

/// The one that multiplies words of `interleave` elements in vector registers.
MicroKernel vector_micro_kernel(const Target& target, int64_t interleave);

}  // namespace spanlight
