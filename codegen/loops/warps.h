// What the 32 items of a GPU's warp do together. All of them must reach each of these.
#pragma once

#include <array>

#include "codegen/loops/builder.h"

namespace spanlight::codegen {

inline constexpr int64_t kWarp = 32;

/// The value that the item has whose number differs from this one's by the bits of `distance`.
Expr shuffle(Expr value, int64_t distance);

/// Adds the product of 16 × 8 words and 8 × 8 words to 16 × 8 sums. A word holds neighbours along the sum:
/// two 16-bit floats, four bytes, or one float32 that TF32 holds exactly. Item number 4g + t of the warp has,
/// as (row, column):
///
///     left    (g, t)   (g + 8, t)   (g, t + 4)   (g + 8, t + 4)
///     right   (t, g)   (t + 4, g)
///     sums    (g, 2t)  (g, 2t + 1)  (g + 8, 2t)  (g + 8, 2t + 1)
///
/// The right operand has the left one's dtype, but is int8 beside uint8.
std::array<Expr, 4> mma(DType left_dtype, const std::array<Expr, 4>& left, const std::array<Expr, 2>& right,
                        const std::array<Expr, 4>& sums);

}  // namespace spanlight::codegen
