// The batches in which a GPU computes a gather_matmul.
#pragma once

#include "codegen/schedule/common/picked_rows.h"

namespace spanlight::codegen::gpu {

/// Adds the launch that collects the rows, where many share a matrix. Otherwise each row is a batch.
Product gather_matmul_product(KernelWriter& writer, const Node& anchor, const Target& target);

}  // namespace spanlight::codegen::gpu
