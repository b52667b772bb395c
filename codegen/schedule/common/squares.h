// The ways to cut a map into squares that are read along one side and written along the other.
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
  /// The side of a square, in elements, or in words where those are interleaved.
  int64_t lanes = 1;
  /// Neighbours along `reading` that the output holds in one word.
  int64_t interleave = 1;

  int64_t squares() const;
  /// A square's position along `outer`, and its blocks along `reading` and `writing`.
  Coordinates place_of(const Index& square) const;
};

/// Whether an operand of a map may lie in another order than its output.
bool may_reorder(const Graph& body);
/// Each plausible way for an output of this type.
std::vector<Transposition> transpositions_of(const TensorType& output, int64_t lanes);

}  // namespace spanlight::codegen
