// Has the cache fetch the nodes that a walk over a graph is about to read. A large graph's nodes lie
// scattered, and a pass would otherwise wait for memory longer than it works.
#pragma once

#include <cstddef>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight {

/// For a walk that is at `position` and goes forwards, or backwards.
void prefetch_after(const std::vector<NodePtr>& nodes, size_t position);
void prefetch_before(const std::vector<NodePtr>& nodes, size_t position);

}  // namespace spanlight
