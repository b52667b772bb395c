// A product of bfloat16 or of bytes in AMX's tile registers.
#pragma once

#include "codegen/schedule/cpu/product_block.h"

namespace spanlight::codegen {

/// Computes one block within the caller's task.
void write_amx_block(ProgramBuilder& builder, const Product& product, const Blocking& blocking,
                     const ProductBlock& block);

}  // namespace spanlight::codegen
