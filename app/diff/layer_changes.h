// Finds how each layer of two models differs, without running either.
#pragma once

#include "app/diff/compared_model.h"
#include "core/protocol/diff.h"

namespace spanlight {

/// Gives the report's layers, whether the two have anything in common, and the notes on that.
DiffReport compare_layers(const ComparedModel& a, const ComparedModel& b, const ProgressSink& progress);

}  // namespace spanlight
