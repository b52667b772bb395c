// What a Winograd kernel does with the plain input and filters: it looks for tiles whose sums could be exact,
// and computes a tile again in the direct way.
#pragma once

#include <array>
#include <vector>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/kernel_writer.h"
#include "core/ops/window.h"

namespace spanlight::codegen {

/// A tile's `corner` is its image, and its first row and column of the output. A `filter` is a vector of
/// them.
class DirectTiles {
 public:
  DirectTiles(KernelWriter& writer, const Node& anchor, int64_t lanes);

  /// The address of the channels of one of a tile's input pixels, or of zeros where it is padding.
  Expr input_pixel(const Coordinates& corner, const Index& y, const Index& x) const;
  /// How many of a tile's rows (axis 0) or columns (axis 1) lie within the output.
  Index outputs_along(size_t axis, const Coordinates& corner) const;

  // A number is short where the last bits of its significand are 0, as in a whole number below a million, or
  // one times a power of two. Zeros alone do not count.
  /// Whether all that the tile reads is short.
  Expr has_short_inputs(const Coordinates& corner) const;
  /// Whether the weights of some filter are all short.
  Expr has_short_filter(const Index& filter) const;

  /// Computes and stores the tile's results.
  void convolve(const Coordinates& corner, const Index& filter) const;

 private:
  Expr weight(const Index& filter, const Index& tap, const Index& channel) const;
  void collect_bits(Expr pixel, const Variable& bits) const;
  std::vector<Variable> sum_lines(const Coordinates& corner, const Index& first_line,
                                  const Index& filter) const;

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  int64_t tile_;
  int64_t lanes_;
  std::array<WindowAxis, 2> window_;
  int64_t channels_;
  int64_t channel_stride_;
  // Buffers.
  size_t zeros_;
  size_t sums_;
};

}  // namespace spanlight::codegen
