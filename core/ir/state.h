// Tells a model's state, which is a buffer that it writes, from its weights. Both are `constant` nodes.
#pragma once

#include "core/ir/graph.h"

namespace spanlight {

/// Whether the constant is such a buffer, or is folded from one.
inline bool is_state(const Node& constant) { return constant.attributes.find("state") != nullptr; }
inline void mark_as_state(Node& constant) { constant.attributes.set("state", true); }

}  // namespace spanlight
