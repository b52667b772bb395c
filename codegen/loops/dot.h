// The seam between a product's loops and the instructions that multiply narrow numbers.
#pragma once

#include "codegen/loops/builder.h"

namespace spanlight::codegen {

/// Adds to each lane of `sums` the products of the elements in that lane's words: pairs of bfloat16 where the
/// sums are float32, and otherwise quads of uint8 on the left and int8 on the right. `kernel` is one for
/// vectors.
Expr dot_words(MicroKernel kernel, Expr sums, Expr left, Expr right);

}  // namespace spanlight::codegen
