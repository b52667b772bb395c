// The register-tiled matrix product that matmul, convolution, Winograd and attention share.
#pragma once

#include "codegen/schedule/cpu/product_block.h"

namespace spanlight::codegen {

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
