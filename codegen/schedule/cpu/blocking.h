// How a matrix product is cut into register tiles, cache blocks and tasks.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/schedule/common/product.h"
#include "core/target/target.h"

namespace spanlight::codegen {

/// For the models of time that rank cuts: how fast a core takes over what another has just written.
inline constexpr double kCrossingBytesPerCycle = 2;

/// Each count cuts its dimension into parts that differ by one at most.
struct Blocking {
  MicroKernel micro_kernel = MicroKernel::Fma;
  /// As in Target.
  bool emulates_amx = false;
  int64_t lanes = 1;
  /// The register tile is `tile_rows` by `tile_vectors`. Some tiles have one row fewer.
  int64_t tile_rows = 1;
  int64_t tile_vectors = 1;
  int64_t tiles = 1;
  int64_t panels = 1;
  /// Steps along the depth in one turn of the innermost loop. It divides the depth, or with AMX the whole
  /// sum. Only pairs may leave steps over.
  int64_t unroll = 1;
  /// A task is one block of tiles times one block of panels.
  int64_t row_blocks = 1;
  int64_t column_blocks = 1;
  /// A task goes over its tiles in `tap_blocks * depth_blocks` passes, each adding part of the sum.
  int64_t tap_blocks = 1;
  int64_t depth_blocks = 1;
  /// A product of one pass and one tap may sum its depth in parts, each from zero, which rounds less.
  int64_t sum_parts = 1;
  /// Whether the right operand is too large to stay in the cache, and so is fetched ahead.
  bool streams = false;
  /// Whether each step asks for a later row of the panel, from the second cache level into the first.
  bool fetches_steps = false;
  /// Whether LLVM is held to the order of the multiplications. A tile of pairs has no register to spare.
  bool pins_sums = false;

  int64_t panel() const { return tile_vectors * lanes; }
  int64_t passes() const { return tap_blocks * depth_blocks; }
  /// Whether a task takes each tile through all its panels, and so writes its output in the order of memory.
  /// Otherwise it takes each panel through all its tiles.
  bool finishes_rows() const { return !streams && passes() == 1; }
};

/// The blocks are a choice of the kernel's plan.
Blocking choose_blocking(ProgramBuilder& builder, const ProductShape& shape, const Target& target);
/// Only the register tiles, for a product that is one block and one pass.
Blocking choose_tiles(const ProductShape& shape, const Target& target);
/// The numbers of blocks that `total` things are worth cutting into: each makes the largest block smaller.
std::vector<int64_t> block_counts(int64_t total);
/// A line of a program's description.
std::string describe_tile(const Blocking& blocking);

}  // namespace spanlight::codegen
