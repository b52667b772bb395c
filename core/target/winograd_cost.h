// The one model of the time that Winograd's convolution takes on a CPU. Lowering asks it which tile pays, and
// the schedule how to share the work among tasks.
#pragma once

#include <cstdint>

#include "core/target/target.h"

namespace spanlight {

/// At each of `points`, a product of [tiles, channels] by [channels, filters].
struct WinogradWork {
  int64_t points = 0;
  int64_t tiles = 0;
  int64_t channels = 0;
  int64_t filters = 0;
  /// At so many of the points the filters are not read, but computed from the others.
  int64_t missing_points = 0;

  /// The transformed inputs and the sums, which a task keeps in its own memory.
  int64_t scratch_elements() const { return points * tiles * (channels + filters); }
};

/// One core's cycles for a whole layer, whose filters come from memory while it multiplies. Without
/// `transforms` it is the direct convolution, with a point for each tap and a tile for each pixel.
double layer_cycles(const WinogradWork& layer, bool transforms, const Target& target);

/// The cycles to transform a task's inputs, which a thread does once for all its tasks on the same tiles.
double input_cycles(const WinogradWork& task, const Target& target);

/// The other cycles of one of a layer's tasks. However a layer is cut, its filters come from memory once, so
/// this leaves that out. It counts what the cut decides: that each task reads its filters again from the last
/// cache, and that a large one spills its scratch memory there.
double task_cycles(const WinogradWork& task, const Target& target);

}  // namespace spanlight
