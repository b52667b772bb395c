// Runs two models on the same inputs, to find where their values part and what each layer's time became.
#pragma once

#include "app/diff/compared_model.h"
#include "app/session/sessions.h"

namespace spanlight {

/// Gives `report`, whose layers are known, its `run` and each layer's error and time. Both models have
/// graphs, and take inputs of the same shapes.
void compare_runs(const ComparedModel& a, const ComparedModel& b, const DiffRequest& request,
                  Sessions& sessions, const ProgressSink& progress, DiffReport& report);

}  // namespace spanlight
