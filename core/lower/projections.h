// Products of few rows by a weight, as in a decoding step. Each is over so soon that starting the threads is
// much of its time, so those that read the same rows run as one kernel.
#pragma once

#include "core/ir/graph.h"

namespace spanlight {

/// Whether the node is such a product, in our own code on the CPU.
bool is_projection(const Graph& graph, const Node& node);

/// The graph's kernels, with these joined, each with the norm that only they read:
/// - the projections whose results a `concat` puts side by side, as `join_projections` leaves them;
/// - a projection and the one that gates it.
std::vector<Group> chain_projections(const Graph& graph);

}  // namespace spanlight
