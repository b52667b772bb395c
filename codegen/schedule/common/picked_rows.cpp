#include "codegen/schedule/common/picked_rows.h"

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/contraction.h"

namespace spanlight::codegen {

Index pick_of(KernelWriter& writer, const Node& anchor, const Index& row) {
  const int64_t last = writer.type(anchor.inputs[1]).shape[0] - 1;
  const Expr pick = writer.element(anchor.inputs[2], writer.point({row}));
  return as_index(minimum(maximum(pick, pick.like(0)), pick.like(last)), {0, last});
}

Product picked_product(KernelWriter& writer, const Node& anchor, int64_t batches, int64_t places,
                       const PickedRows& rows) {
  Product product = matmul_product(
      writer, anchor, batches, places,
      [rows](const Index& batch, const Index& place) { return Coordinates{rows.row(batch, place), 0}; });
  product.shape.row_stride = 0;
  product.right = [&writer, &anchor, rows](const Index& batch, const Index&, const Index& step,
                                           const Index& column) {
    return writer.offset(anchor.inputs[1], {rows.matrix(batch), step, column});
  };
  product.finish = [&writer, rows, finish = product.finish](const Index& batch, const Index& place,
                                                            const Index& column, Expr mask, Expr sum) {
    writer.builder().branch(rows.has_row(batch, place), [&] { finish(batch, place, column, mask, sum); });
  };
  return product;
}

}  // namespace spanlight::codegen
