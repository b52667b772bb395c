// The register-tiled matrix product that matmul, convolution, Winograd and attention share.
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

/// For a product of `rows.most` rows from `rows.begin` on: finishes none from `rows.end` on, which are
/// another task's. The last portion is a full one, so they lie within the operands.
void drop_extra_row(ProgramBuilder& builder, const Portion& rows, Product& product);

/// Adds a phase that computes all of it.
void write_product(ProgramBuilder& builder, const Product& product, const Target& target);
/// Computes all of one batch within the caller's task, in one pass.
void write_product_in_task(ProgramBuilder& builder, const Product& product, const Target& target);
/// Computes one block within the caller's task.
void write_product_block(ProgramBuilder& builder, const Product& product, const Blocking& blocking,
                         const ProductBlock& block);

}  // namespace spanlight::codegen
