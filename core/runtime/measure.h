// Times a program, and each of its kernels.
#pragma once

#include <vector>

#include "core/runtime/program.h"

namespace spanlight {

struct Measurement {
  RunReport report;
  /// Of the last run.
  std::vector<Tensor> outputs;
};

/// `repeat` 0 runs for about a second, and at least five times. 1 runs once; any other count follows a
/// warm-up.
Measurement measure(Program& program, const std::vector<Tensor>& inputs, int repeat, bool profile,
                    const ProgressSink& progress);

}  // namespace spanlight
