// What an offload backend tells the planner: which runs of ops it takes as one kernel.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight {

/// Whether `node` can take one place in a pattern. `previous` is the node before it, or null for the first.
using PatternLink = std::function<bool(const Graph& graph, const Node& node, const Node* previous)>;

/// A chain of nodes, each of which is the only reader of the one before.
struct OffloadPattern {
  /// `dnnl.conv2d_bias_relu`
  std::string name;
  std::vector<PatternLink> links;
};

/// For a backend that works in the host's memory. Its kernels take their operands in any dense layout.
struct PatternTable {
  Backend backend = kNative;
  /// The first that matches wins.
  std::vector<OffloadPattern> patterns;
  /// Why no pattern took a node, as a clause that follows "since".
  std::function<std::string(const Graph& graph, const Node& node)> refusal;
};

}  // namespace spanlight
