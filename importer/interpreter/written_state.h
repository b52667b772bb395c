// Marks the constants of the buffers that a model writes.
#pragma once

#include <set>
#include <string>

#include "core/ir/graph.h"

namespace spanlight {

/// `keys` are those of the buffers' StoredTensors. See core/ir/state.h.
Graph with_state_marked(Graph graph, const std::set<std::string>& keys);

}  // namespace spanlight
