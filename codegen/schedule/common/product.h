// A matrix product as every schedule sees it, whichever op it stands for.
#pragma once

#include <functional>

#include "codegen/loops/builder.h"

namespace spanlight::codegen {

/// `batches` products of [rows, taps * depth] and [taps * depth, columns].
struct ProductShape {
  DType dtype = DType::Float32;
  int64_t batches = 1;
  int64_t rows = 1;
  int64_t columns = 1;
  /// The pieces of a left row, each at an address of its own: 1 in a matmul.
  int64_t taps = 1;
  int64_t depth = 1;
  /// Columns in a panel of the right operand; 0 where it has none.
  int64_t panel = 0;
  /// Elements between neighbouring left rows; 0 where that varies.
  int64_t row_stride = 0;
};

/// Where one tap of a left row starts.
struct RowStart {
  Index offset;
  /// False in a convolution's padding, where the row reads as zeros.
  Expr is_inside;
};

/// Says where a product's operands lie, and what becomes of its sums. The left operand is never copied.
struct Product {
  ProductShape shape;
  /// The operands' addresses, which exist only within a phase.
  std::function<Expr()> left_data;
  std::function<Expr()> right_data;
  std::function<RowStart(const Index& batch, const Index& row, const Index& tap)> left;
  /// The width of a convolution's window.
  int64_t taps_in_line = 1;
  /// Elements between neighbours along the depth of a left row.
  int64_t depth_stride = 1;
  /// The offset of an element.
  std::function<Index(const Index& batch, const Index& tap, const Index& step, const Index& column)> right;
  /// Takes one finished sum, or a vector of them.
  std::function<void(const Index& batch, const Index& row, const Index& column, Expr mask, Expr sum)> finish;
  /// Whether `finish` is so little code that each register of a tile may have a copy of it.
  bool has_short_finish = false;
};

}  // namespace spanlight::codegen
