// Times several programs in turn, so that load that comes and goes slows all alike.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "app/tune/layers.h"
#include "core/runtime/program.h"

namespace spanlight::tuning {

struct Turns {
  double seconds = 0;
  /// Each program has so many, however long that takes.
  int fewest = 1;
  /// Is called between two turns.
  std::function<void()> between;
};

/// Each program must have run before.
std::vector<Timing> time_programs(std::span<Program* const> programs, const std::vector<Tensor>& inputs,
                                  const Layers& layers, const Turns& turns);

}  // namespace spanlight::tuning
