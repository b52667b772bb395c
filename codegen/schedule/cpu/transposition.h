// A map whose operands lie in another order than its output. Gathering a vector takes about as long as
// loading its lanes one by one, so the map goes by squares: it computes vectors along the operands' order,
// and transposes them in registers.
#pragma once

#include "codegen/schedule/common/sweep.h"

namespace spanlight::codegen {

/// Between them, the three lists hold the output's dimensions.
struct Transposition {
  Dimensions outer;
  /// One run, along which the operands are read.
  Dimensions reading;
  /// One run, the innermost of the output.
  Dimensions writing;
  /// The side of a square, in 32-bit words.
  int64_t lanes = 1;
  /// Neighbours along `reading` that the output holds in one word.
  int64_t interleave = 1;

  int64_t squares() const;
};

/// Each plausible way for an output of this type.
std::vector<Transposition> transpositions_of(const TensorType& output, int64_t lanes);

/// Computes and stores one of the squares that lie beyond `origin`.
void write_square(KernelWriter& writer, Value value, const Transposition& way, const Point& origin,
                  const Index& square);

}  // namespace spanlight::codegen
