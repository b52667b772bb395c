#include "codegen/schedule/common/product.h"

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/storage.h"

namespace spanlight::codegen {

Expr decode_left(const ProductShape& shape, Expr stored) {
  return cast(widen(stored, shape.left_dtype), shape.sum_dtype);
}

Expr load_right(const Product& product, const Index& batch, const Index& tap, const Index& step,
                const Index& column, Expr mask) {
  const Expr stored = load(product.right_data(), product.right(batch, tap, step, column), mask);
  return product.decode_right ? product.decode_right(stored, step, column, mask) : stored;
}

}  // namespace spanlight::codegen
