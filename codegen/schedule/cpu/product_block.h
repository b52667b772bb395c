// The part of a product that one task computes, and how a tile's stored sums become results.
#pragma once

#include "codegen/schedule/cpu/blocking.h"

namespace spanlight::codegen {

/// Part number `part` of `total` things in `parts` near-equal parts.
struct Portion {
  Portion(int64_t total, int64_t parts, const Index& part)
      : begin(part * total / parts),
        end((part + 1) * total / parts),
        least(total / parts),
        most(ceil_divide(total, parts)) {}

  Index begin;
  Index end;
  int64_t least;
  int64_t most;
};

/// Some tiles of one batch, times some panels.
struct ProductBlock {
  Index batch;
  Portion tiles;
  Portion panels;
  /// The batch and the panel that this thread is likely to need next.
  Index next_batch;
  Index next_panel;
};

/// Some rows of one batch, times one panel.
struct ProductTile {
  Index batch;
  Portion rows;
  Index panel;
};

/// Finishes the sums that lie row by row from the element `first` of `sums` on.
void finish_stored_tile(ProgramBuilder& builder, const Product& product, const Blocking& blocking,
                        const ProductTile& tile, Expr sums, const Index& first);

}  // namespace spanlight::codegen
