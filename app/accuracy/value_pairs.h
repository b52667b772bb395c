// Pairs the values of two models that stand for the same thing.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight {

struct PlainModel {
  const Graph& graph;
  const Origins& origins;
};

/// For roots of the one plain graph, those of the other. `layers` has their scope for each of ours, and
/// `inputs` our input for each of theirs. What lies within a branch or a loop is left out.
std::unordered_map<Value, Value> pair_values(const PlainModel& ours, const PlainModel& theirs,
                                             const std::vector<std::optional<ScopeId>>& layers,
                                             const std::vector<size_t>& inputs);

}  // namespace spanlight
