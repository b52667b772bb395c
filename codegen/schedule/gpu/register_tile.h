// The sums of one work-group's tile, as one of its items holds and adds to them.
#pragma once

#include "codegen/loops/operations.h"
#include "codegen/schedule/gpu/slab.h"

namespace spanlight::codegen::gpu {

/// One side of a work-group's tile. For tensor cores, a warp is 8 × 4 items, and `per_item` is even.
struct TileSide {
  int64_t items = 1;
  /// The rows or columns of one item.
  int64_t per_item = 1;

  int64_t size() const { return items * per_item; }
};

/// The length of a tile's row in local memory. The padding spreads neighbouring rows over the banks.
int64_t pitch_of(const TileSide& columns, const Arithmetic& arithmetic);

/// How many of each item's rows can pass through local memory of so many elements at once, as a tile is
/// finished; 0 where not even one can.
int64_t rows_in_pass(const TileSide& rows, int64_t pitch, int64_t slices, int64_t elements);

class RegisterTile {
 public:
  using Finish = std::function<void(const Index& row, const Index& column, Expr sum)>;

  /// The sums start at zero. With several slices, the group has so many sets of `rows.items × columns.items`
  /// items. Each set multiplies its share of every slab, and `finish` adds their sums.
  RegisterTile(ProgramBuilder& builder, const Arithmetic& arithmetic, const TileSide& rows,
               const TileSide& columns, const Index& item, int64_t slices = 1);

  /// All items of the group must call it together.
  void multiply(const Slab& left, const Slab& right) const;
  void scale_rows(const std::function<Expr(const Index& row)>& factor) const;
  /// Writes all sums row by row, `pitch_of` apart.
  void store(const LocalMemory& memory) const { store_rows(memory, 0, rows_.per_item); }
  /// Deals the sums out anew through memory that no item is using, so that neighbouring items finish
  /// neighbouring columns, and the epilogue is written only once. `corner` is the tile's first row and column
  /// in a matrix of `extents`, beyond which nothing is finished.
  void finish(const LocalMemory& memory, const Coordinates& corner, const Shape& extents,
              const Finish& finish) const;

 private:
  Index row(int64_t own) const { return (own * rows_.items) + row_place_; }
  Index column(int64_t own) const;
  const Variable& sum(int64_t own_row, int64_t own_column) const {
    return sums_[(own_row * columns_.per_item) + own_column];
  }

  void multiply_run(const Slab& left, const Slab& right, const Index& run) const;
  void multiply_chunk(const Slab& left, const Slab& right, const Index& chunk) const;
  void store_rows(const LocalMemory& memory, int64_t first, int64_t count) const;

  ProgramBuilder* builder_;
  Arithmetic arithmetic_;
  TileSide rows_;
  TileSide columns_;
  int64_t slices_;
  Index item_;
  Index slice_;
  /// The item's number along each side.
  Index row_place_;
  Index column_place_;
  std::vector<Variable> sums_;
};

}  // namespace spanlight::codegen::gpu
