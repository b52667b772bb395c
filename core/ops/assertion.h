// Tells the nodes that must run although nothing reads them.
#pragma once

#include "core/ir/graph.h"

namespace spanlight {

/// Whether the node is an assertion, control flow around one, or a store of state.
bool holds_assertion(const Node& node);
bool holds_assertion(const std::vector<NodePtr>& nodes);

}  // namespace spanlight
