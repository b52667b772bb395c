// How a matrix product is cut into the tiles of work-groups and the registers of their items.
#pragma once

#include <cstdint>
#include <optional>

#include "codegen/schedule/common/product.h"
#include "codegen/schedule/gpu/schedule.h"

namespace spanlight::codegen::gpu {

/// An item's rows and columns come in runs of this many neighbours, which it reads with one instruction.
inline constexpr int64_t kRun = 4;

/// One side of a work-group's tile.
struct TileSide {
  int64_t items = 1;
  /// The rows or columns of one item: a multiple of `kRun`.
  int64_t per_item = kRun;

  int64_t size() const { return items * per_item; }
  /// A line of local memory is a little longer than the side, so that a column of it spreads over the banks.
  int64_t pitch() const { return size() + kRun; }
};

struct Tiling {
  TileSide rows;
  TileSide columns;
  /// How much of the sum lies in local memory at a time.
  int64_t depth = 1;

  int64_t group_size() const { return rows.items * columns.items; }
};

/// Nothing where the product is too thin or small for tiles, or none fits the target.
std::optional<Tiling> choose_tiling(ProgramBuilder& builder, const ProductShape& shape, const Target& target);

}  // namespace spanlight::codegen::gpu
