// Holds the inputs to the conditions under which a model was exported.
//
// A guard is a condition on sizes that held while torch.export traced the model, such as `image[2] % 2 == 0`.
// The graph records only the path that the code took then, so on other inputs it would silently be wrong.
#pragma once

#include <vector>

#include "importer/source_graph.h"

namespace spanlight {

/// Throws where the inputs break one of the model's guards, and names it. Gives a problem for each guard that
/// cannot be evaluated.
std::vector<Problem> check_guards(const SourceModel& model, const std::vector<TensorType>& inputs);

}  // namespace spanlight
