// The first half of `set_precision`: it takes a layer out of the float dtype that it was saved in.
#pragma once

#include "core/passes/scope_rules.h"

namespace spanlight {

/// Has each node compute in float32 whose rule asks for another float dtype than it was saved in. Values that
/// leave such nodes get their saved dtypes back.
Graph widen_floats(const Graph& graph, PassContext& context, const ScopeRules& rules);

}  // namespace spanlight
