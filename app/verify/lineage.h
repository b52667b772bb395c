// What the ops that lead to a value may do to its last bits: how they round, jump and draw random numbers.
#pragma once

#include <functional>
#include <unordered_map>

#include "app/verify/comparison.h"
#include "core/ir/graph.h"

namespace spanlight {

struct Lineage {
  /// The coarsest among the ops.
  Rounding rounding = Rounding::None;
  /// Whether an op computes floats, whose last bits may then differ from LibTorch's.
  bool has_arithmetic = false;
  /// Whether the ops only add and move, so that a small result holds their operands' rounding in full.
  bool only_adds = true;
  /// An op that jumps at some values of such a float, as `round` and `argmax` do.
  const Node* step_function = nullptr;
  /// An op that draws random numbers.
  const Node* random = nullptr;

  void merge(const Lineage& other);
};

using Lineages = std::unordered_map<NodeId, Lineage>;

/// The lineage of every node, those of regions too. It reaches back to the inputs and weights, or to the
/// values that LibTorch shares with the compiled model, which are equal on both sides by construction.
Lineages trace_lineages(const Graph& graph, const std::function<bool(Value)>& is_shared);

}  // namespace spanlight
