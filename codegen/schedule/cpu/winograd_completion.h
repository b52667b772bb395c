// The products of Winograd's small tile, where the filters are stored at only nine of its points.
#pragma once

#include "codegen/schedule/cpu/product_block.h"

namespace spanlight::codegen {

/// `product` has a batch for each point, but its `right` takes the number of a stored one. Its `finish` gets
/// each sum in several parts, which it must add up.
void write_completed_products(ProgramBuilder& builder, const Product& product, const Target& target,
                              const Portion& panels);

}  // namespace spanlight::codegen
