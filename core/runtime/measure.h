// Times a program, and each of its kernels.
#pragma once

#include <vector>

#include "core/runtime/program.h"

namespace spanlight {

struct MeasureOptions {
  /// 0 runs for about `seconds`, and at least five times. 1 runs once; any other count follows a warm-up.
  int repeat = 0;
  bool profile = false;
  double seconds = 1;
};

struct Measurement {
  RunReport report;
  /// Of the last run.
  std::vector<Tensor> outputs;
};

Measurement measure(Program& program, const std::vector<Tensor>& inputs, const MeasureOptions& options,
                    const ProgressSink& progress = {});

struct AlternatedMeasurement {
  RunReport baseline;
  Measurement measurement;
};

/// The two take turns, so that load that comes and goes slows both alike. The options hold for each.
AlternatedMeasurement measure_in_turn(Program& baseline, Program& program, const std::vector<Tensor>& inputs,
                                      const MeasureOptions& options, const ProgressSink& progress = {});

}  // namespace spanlight
