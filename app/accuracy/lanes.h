// Vectors for the loops that pass over every element of every layer, and so decide what a measurement costs.
#pragma once

#include <cstddef>
#include <cstdint>

/// Compiles a function for AVX2 too, which is used where the processor has it. Such a function takes and
/// gives no vector by value, since the two forms would pass it differently.
#define SPANLIGHT_VECTORIZED __attribute__((target_clones("avx2", "default")))

namespace spanlight {

inline constexpr size_t kLanes = 8;
using FloatLanes = float __attribute__((vector_size(4 * kLanes)));
using UnalignedLanes = float __attribute__((vector_size(4 * kLanes), aligned(4), may_alias));
using WordLanes = int32_t __attribute__((vector_size(4 * kLanes)));
using HalfLanes = uint16_t __attribute__((vector_size(2 * kLanes)));
using ByteLanes = uint8_t __attribute__((vector_size(kLanes)));

}  // namespace spanlight
