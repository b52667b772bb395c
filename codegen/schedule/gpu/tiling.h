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
  /// How many work-groups share the sum of a tile.
  int64_t splits = 1;

  int64_t group_size() const { return rows.items * columns.items; }
  /// Of both operands' slabs. Local memory holds two such pairs.
  int64_t slab_units() const { return (rows.size() + columns.size()) * depth; }
  /// How many tiles there are of batches, rows and columns.
  Shape tiles(const ProductShape& shape) const;
  /// How many slabs one work-group multiplies.
  int64_t turns(const ProductShape& shape, const Arithmetic& arithmetic) const;
};

/// Nothing where the product is too thin or small for tiles, or none fits the target. `choice` is its name in
/// the kernel's plan.
std::optional<Tiling> choose_tiling(ProgramBuilder& builder, const std::string& choice,
                                    const ProductShape& shape, const Arithmetic& arithmetic,
                                    const Target& target);

}  // namespace spanlight::codegen::gpu
