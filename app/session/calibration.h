// Finds the ranges that int8 needs, by running the model in its own precision.
#pragma once

#include <vector>

#include "app/session/samples.h"
#include "core/lower/lowering.h"
#include "core/runtime/program.h"

namespace spanlight {

/// As a Calibrator, over `samples`. All of it runs on the host.
ValueRanges measure_ranges(const Graph& graph, const std::vector<NodeId>& readers, const Origins& origins,
                           const Samples& samples, const ProgramOptions& options);

}  // namespace spanlight
