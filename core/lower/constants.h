// Plans how a model's constants are folded and packed, once and by the same kernels as everything else.
#pragma once

#include "core/runtime/artifact.h"

namespace spanlight {

/// For the constants of a final graph, but for the `known` ones. The plan points into the graph.
ConstantPlan plan_constants(const Graph& graph, const Origins& origins, const Target& host,
                            Constants known = {});

}  // namespace spanlight
