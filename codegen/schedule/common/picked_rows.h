// A gather_matmul as a matrix product. Its schedules collect the rows that pick one matrix into batches, so
// that those read it together.
#pragma once

#include "codegen/schedule/common/kernel_writer.h"
#include "codegen/schedule/common/product.h"

namespace spanlight::codegen {

/// What a batch holds, which is known only at run time.
struct PickedRows {
  std::function<Index(const Index& batch)> matrix;
  /// Which of the operand's rows lies at a place. A spare place gives any row.
  std::function<Index(const Index& batch, const Index& place)> row;
  /// False for a spare place, whose sums are dropped.
  std::function<Expr(const Index& batch, const Index& place)> has_row;
};

/// The matrix that a row picks.
Index pick_of(KernelWriter& writer, const Node& anchor, const Index& row);
/// `batches` products of `places` rows each.
Product picked_product(KernelWriter& writer, const Node& anchor, int64_t batches, int64_t places,
                       const PickedRows& rows);

}  // namespace spanlight::codegen
