#include "codegen/schedule/cpu/product_block.h"

#include <numeric>

#include "codegen/loops/operations.h"

namespace spanlight::codegen {

void finish_stored_tile(ProgramBuilder& builder, const Product& product, const Blocking& blocking,
                        const ProductTile& tile, Expr sums, const Index& first) {
  const int64_t columns = product.shape.columns;
  const int64_t width = blocking.panel();
  // A loop over the rows, so that a long epilogue is not repeated for each.
  const auto finish_panel = [&](const Index& panel) {
    // A vector of several registers interleaves their chains of dependent instructions.
    const bool is_whole = !panel.is_constant() || (panel.constant() + 1) * width <= columns;
    const int64_t lanes = blocking.lanes * (is_whole ? std::gcd<int64_t>(blocking.tile_vectors, 4) : 1);
    const auto finish_row = [&](const Index& row) {
      for (int64_t start = 0; start < width; start += lanes) {
        const Index in_panel = builder.lane(lanes) + start;
        const Index column = (panel * width) + in_panel;
        const Expr mask = panel.is_constant() ? builder.less(column, columns) : builder.truth(true);
        if (mask.never()) break;
        product.finish(tile.batch, row, column, mask,
                       load(sums, first + ((row - tile.rows.begin) * width) + in_panel));
      }
    };
    builder.loop(tile.rows.begin, tile.rows.end, finish_row, tile.rows.most);
  };
  builder.branch(
      builder.less(tile.panel, columns / width), [&] { finish_panel(tile.panel); },
      [&] { finish_panel(blocking.panels - 1); });
}

}  // namespace spanlight::codegen
