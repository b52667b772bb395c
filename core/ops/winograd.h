// Winograd's convolution F(m×m, 3×3), which gives m² outputs for (m + 2)² multiplications in place of 9m².
//
// It multiplies polynomials by evaluating them at m + 2 points: 0, then each root and its negative, then
// infinity. A conv2d that uses it has the attribute `winograd`, which is m, and as its last operand the
// filters at those points, as [(m + 2)², channels, filters].
//
// Along a line of the small tile, the filter at -1 is that at infinity less those at 0 and 1. So where
// reading the filters would take longer than multiplying by them, the operand has only the nine points
// without a -1.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight {

inline constexpr int64_t kWinogradTaps = 3;
/// The points of the small tile that give all its others.
inline constexpr int64_t kIndependentPoints = 9;
/// A kernel computes those others for so many channels at a time, or slowly for a divisor of it.
inline constexpr int64_t kChannelsCompletedAtOnce = 32;

/// The m of a conv2d; 0 where it is computed directly.
int64_t winograd_tile(const Attributes& convolution);
/// Points along one side of a tile.
constexpr int64_t winograd_side(int64_t tile) { return tile + kWinogradTaps - 1; }
constexpr int64_t winograd_point_count(int64_t tile) { return winograd_side(tile) * winograd_side(tile); }
/// Tiles along an axis of the output.
inline int64_t winograd_tiles(int64_t outputs, int64_t tile) { return (outputs + tile - 1) / tile; }
/// The positive points. Throws unless `tile` is 2 or 4.
std::vector<double> winograd_roots(int64_t tile);
/// The row-major [points, 9] matrix that takes a filter's taps to all its points, or to the independent ones.
std::vector<double> winograd_filter_matrix(int64_t tile, int64_t points);

/// As `flops`, but less what Winograd's method saves: the work that a processor really does.
int64_t performed_flops(const Graph& graph, const Node& node);

}  // namespace spanlight
