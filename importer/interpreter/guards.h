// Holds the inputs to the conditions under which a model was exported.
#pragma once

#include <vector>

#include "importer/source_graph.h"

namespace spanlight {

/// Throws where the inputs break one of the model's guards, and names it. Gives a problem for each guard that
/// cannot be evaluated.
std::vector<Problem> check_guards(const SourceModel& model, const std::vector<TensorType>& inputs);

}  // namespace spanlight
