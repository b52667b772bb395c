// How a matrix product is cut into the tiles of work-groups and the registers of their items.
#pragma once

#include <optional>
#include <string>

#include "codegen/schedule/common/product.h"
#include "codegen/schedule/gpu/register_tile.h"

namespace spanlight::codegen::gpu {

struct Tiling {
  TileSide rows;
  TileSide columns;
  /// The units of each line that lie in a slab.
  int64_t depth = kChunk;
  /// How many sets of items within a work-group share the sum of a tile, and how many work-groups do.
  int64_t slices = 1;
  int64_t splits = 1;
  /// How many pairs of slabs local memory holds: no more than there are turns, and two at least where there
  /// are several.
  int64_t stages = 2;

  int64_t group_size() const { return rows.items * columns.items * slices; }
  /// Of both operands' slabs.
  int64_t slab_units() const { return (rows.size() + columns.size()) * depth; }
  /// For the stages, and afterwards for the sums.
  int64_t local_units(const Arithmetic& arithmetic, const Target& target) const;
  /// How many tiles there are of batches, rows and columns.
  Shape tiles(const ProductShape& shape) const;
  /// How many slabs one work-group multiplies.
  int64_t turns(const ProductShape& shape, const Arithmetic& arithmetic) const;
};

/// What a tiling is chosen for.
struct TilingProblem {
  const ProductShape& shape;
  const Arithmetic& arithmetic;
  const Target& target;
  /// Whether both operands reach local memory without passing through registers.
  bool copies = false;
};

/// Nothing where the product is too thin or small for tiles, or none fits the target. `choice` is its name in
/// the kernel's plan.
std::optional<Tiling> choose_tiling(ProgramBuilder& builder, const std::string& choice,
                                    const TilingProblem& problem);

}  // namespace spanlight::codegen::gpu
