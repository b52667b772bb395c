// The part of `set_precision` that holds a decoder's keys and values in 16 bits.
#pragma once

#include "core/passes/scope_rules.h"

namespace spanlight {

/// Narrows each float32 state that is only written in part and multiplied by, where its layer's rule asks for
/// less than float32. It becomes float16 under that rule, and bfloat16, which cannot overflow, under the
/// others.
Graph narrow_caches(const Graph& graph, PassContext& context, const ScopeRules& rules);

/// Whether the node replaces some elements of its first operand.
bool writes_part(const Node& node);

}  // namespace spanlight
