// The register-tiled matrix product that matmul and convolution share.
#pragma once

#include <functional>

#include "codegen/schedule/blocking.h"
#include "codegen/schedule/kernel_writer.h"

namespace spanlight::codegen {

/// Where one tap of a left row starts.
struct RowStart {
  Index offset;
  /// False in a convolution's padding, where the row reads as zeros.
  Expr is_inside;
};

/// Says where an anchor's operands keep the elements of a product. The left operand is never copied.
struct Product {
  ProductShape shape;
  std::function<RowStart(const Index& batch, const Index& row, const Index& tap)> left;
  /// The width of a convolution's window.
  int64_t taps_in_line = 1;
  /// Elements between neighbours along the depth of a left row.
  int64_t depth_stride = 1;
  /// Optional: whether `count` rows meet no padding and lie `plain_stride` apart, which saves finding each.
  std::function<Expr(const Index& row, int64_t count)> are_plain;
  int64_t plain_stride = 0;
  std::function<Coordinates(const Index& batch, const Index& tap, const Index& step, const Index& column)>
      right;
  /// The result's coordinates. Axis 1 picks the bias, if the anchor has a third operand.
  std::function<Coordinates(const Index& batch, const Index& row, const Index& column)> result;
};

Product matmul_product(KernelWriter& writer, const Node& anchor);
/// A row is an output pixel, a column a filter, and a batch a group.
Product convolution_product(KernelWriter& writer, const Node& anchor);

void write_product(KernelWriter& writer, const Node& anchor, const Product& product, const Target& target);

}  // namespace spanlight::codegen
