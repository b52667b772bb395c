// Matmul and convolution, each described as a matrix product.
#pragma once

#include "codegen/schedule/common/kernel_writer.h"
#include "codegen/schedule/common/product.h"

namespace spanlight::codegen {

/// Each finishes a sum with the bias, if there is one, and the kernel's epilogue.
Product matmul_product(KernelWriter& writer, const Node& anchor);
/// A row is an output pixel, a column a filter, and a batch a group.
Product convolution_product(KernelWriter& writer, const Node& anchor);

/// The same for a part of the result. `row_at` gives a row's coordinates in a matmul's result, with any
/// column.
Product matmul_product(KernelWriter& writer, const Node& anchor, int64_t batches, int64_t rows,
                       const std::function<Coordinates(const Index& batch, const Index& row)>& row_at);
/// `pixel_at` gives a row's image, line and place in that line.
Product convolution_product(KernelWriter& writer, const Node& anchor, int64_t rows,
                            const std::function<Coordinates(const Index& row)>& pixel_at);

/// Adds a convolution's bias to a sum, applies the epilogue and stores the result.
void finish_convolution(KernelWriter& writer, const Node& anchor, const Point& point, Expr sum);

}  // namespace spanlight::codegen
