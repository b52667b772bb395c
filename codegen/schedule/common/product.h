// A matrix product as every schedule sees it, whichever op it stands for.
#pragma once

#include <functional>

#include "codegen/loops/builder.h"

namespace spanlight::codegen {

/// `batches` products of [rows, taps * depth] and [taps * depth, columns].
struct ProductShape {
  /// Of the left operand's elements, and of the sums.
  DType left_dtype = DType::Float32;
  DType sum_dtype = DType::Float32;
  /// What one element of the right operand takes in memory.
  int64_t right_bits = 32;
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
  /// Neighbours along the depth that both operands hold in one word, and that one instruction multiplies.
  int64_t interleave = 1;
  /// Neighbours along the depth whose codes the right operand alone packs in one word.
  int64_t codes_in_word = 1;
  /// Whether its terms go in pairs, as core/ops/pairing.h says.
  bool is_paired = false;

  int64_t left_bytes(int64_t elements) const { return elements * size_of(left_dtype); }
  int64_t right_bytes(int64_t elements) const { return elements * right_bits / 8; }
};

/// Where one tap of a left row starts.
struct RowStart {
  Index offset;
  /// False in a convolution's padding, where the row reads as the product's `padding`.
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
  /// An element of the right operand, or a vector of them, in the dtype of the sums. `stored` is what lies at
  /// its offset. Absent where that is the element already. It runs for each register tile.
  std::function<Expr(Expr stored, const Index& step, const Index& column, Expr mask)> decode_right;
  int64_t padding = 0;
  /// Takes one finished sum, or a vector of them.
  std::function<void(const Index& batch, const Index& row, const Index& column, Expr mask, Expr sum)> finish;
  /// Whether `finish` is so little code that each register of a tile may have a copy of it.
  bool has_short_finish = false;
  /// Only on a CPU, for a product of one pass and one tap: adds code to each turn of the innermost loop.
  /// `turns` counts those of all tiles.
  std::function<void(const Index& turn, int64_t turns)> in_each_turn;
  /// Only with pairs: what they add to each sum of a row, or NaN for one that must be summed plainly.
  std::function<Expr(const Index& row)> row_excess;
  /// Likewise of some columns, or kPlainColumn.
  std::function<Expr(const Index& column, Expr mask)> column_excess;
};

/// An element of the left operand in the dtype of the sums, from what a buffer holds.
Expr decode_left(const ProductShape& shape, Expr stored);
/// Loads an element of the right operand, or a vector of them, in the dtype of the sums.
Expr load_right(const Product& product, const Index& batch, const Index& tap, const Index& step,
                const Index& column, Expr mask);

}  // namespace spanlight::codegen
