// A map whose operands lie in another order than its output. Gathering a vector takes about as long as
// loading its lanes one by one, so the map goes by squares: it computes vectors along the operands' order,
// and transposes them in registers.
#pragma once

#include "codegen/schedule/common/squares.h"

namespace spanlight::codegen {

/// The ways that suit an output of this type, whose elements must fill words.
std::vector<Transposition> transpositions_in_registers(const TensorType& output, int64_t lanes);

/// Computes and stores one of the squares that lie beyond `origin`.
void write_square(KernelWriter& writer, Value value, const Transposition& way, const Point& origin,
                  const Index& square);

/// Computes and stores the matrix at `origin`, whose layout has panels of whole vectors, and two rows in each
/// word.
void write_paired_rows(KernelWriter& writer, Value value, const Point& origin, int64_t lanes);

}  // namespace spanlight::codegen
