// Checks the IR's invariants. Each function throws at the first one that is broken.
#pragma once

#include <vector>

#include "core/passes/pass.h"

namespace spanlight {

/// Ids are unique, every node has an origin, types follow from the ops' rules, regions fit their nodes, and
/// a kernel is read only through its last node. Type rules are not applied again to what `graph` has
/// unchanged from `verified`.
void verify(const Graph& graph, const Origins& origins, const Graph& verified = {});

/// Every span of `before` is in `after` or has a recorded removal.
void verify_spans_survive(const Graph& before, const Graph& after, const std::vector<Removal>& removals,
                          const Origins& origins);

/// Every node has a device, and only a `device_copy` reads from another.
void verify_placement(const Graph& graph);

}  // namespace spanlight
