// AMX's eight tile registers. Each holds up to 16 rows of 16 words.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/loops/builder.h"

namespace spanlight::codegen {

/// The `integer` of a Tile instruction. All operands but pointers are constants.
enum class TileOperation : uint8_t {
  Configure,  ///< (rows, bytes in a row) for each tile
  Zero,       ///< (tile)
  Load,       ///< (tile, pointer, bytes from row to row)
  Store,      ///< As Load.
  DotBytes,   ///< (sums, left, right)
  DotBFloat16,
  Release,
};

class TileRegisters {
 public:
  static constexpr size_t kCount = 8;
  static constexpr int64_t kSide = 16;

  /// A tile without rows is unused.
  struct Extent {
    int64_t rows = 0;
    int64_t words = 0;
  };

  /// Configures the tiles of the thread that gets here. Where `is_emulated`, they are arrays in memory and
  /// each instruction is a loop with the same result.
  TileRegisters(ProgramBuilder& builder, const std::array<Extent, kCount>& extents, bool is_emulated);

  void zero(size_t tile) const;
  /// From the element `start` of a buffer on, with `pitch` elements from row to row.
  void load(size_t tile, Expr buffer, const Index& start, int64_t pitch) const;
  void store(size_t tile, Expr buffer, const Index& start, int64_t pitch) const;
  /// Adds the product of two tiles, as `dot_words` does for each word. Throws where the processor would fault
  /// on their extents.
  void dot(size_t sums, size_t left, size_t right, DType sum_dtype) const;
  /// Spares the system from saving the tiles at each switch of threads.
  void release() const;

 private:
  void append(TileOperation operation, const std::vector<Expr>& operands) const;
  Expr number(size_t tile) const { return builder_->integer(static_cast<int64_t>(tile)); }
  Index place(size_t tile, const Index& row) const {
    return (row + (static_cast<int64_t>(tile) * kSide)) * kSide;
  }

  ProgramBuilder* builder_;
  std::array<Extent, kCount> extents_;
  /// The words of all the tiles, where they are emulated.
  std::optional<Expr> memory_;
};

}  // namespace spanlight::codegen
