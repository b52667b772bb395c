// Turns the probes' readings into a report's layers, and says what they show.
#pragma once

#include "app/accuracy/probes.h"
#include "core/ir/model.h"

namespace spanlight {

/// Adds the layers, the first overflow, the worst layer and the summary to a report that has all else.
void add_findings(AccuracyReport& report, const std::vector<Probe>& probes, const ModelInfo& model,
                  const Origins& reference_origins);

}  // namespace spanlight
