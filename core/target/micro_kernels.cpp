#include "core/target/micro_kernels.h"

#include <array>

namespace spanlight {

std::string to_string(MicroKernel kernel) {
  static constexpr std::array kNames{"fma", "portable", "vpmaddwd", "vnni", "avx512_bf16", "amx", "mma"};
  return kNames.at(static_cast<size_t>(kernel));
}

int64_t interleave_for(DType left, DType right) {
  if (left == DType::BFloat16 && right == DType::BFloat16) return 2;
  return left == DType::UInt8 && right == DType::Int8 ? 4 : 1;
}

MicroKernel vector_micro_kernel(const Target& target, int64_t interleave) {
  using enum MicroKernel;
  if (interleave == 1) return Fma;
  if (interleave == 2) return target.has_avx512_bf16 ? Avx512Bf16 : Portable;
  if (target.has_vnni) return Vnni;
  return target.has_vpmaddwd ? Vpmaddwd : Portable;
}

}  // namespace spanlight
