// The part of `set_precision` that says which products can take a precision.
#pragma once

#include <string>
#include <unordered_set>

#include "core/ir/graph.h"

namespace spanlight {

bool is_sixteen_bits(Precision precision);

/// The nodes that depend on no input.
std::unordered_set<NodeId> constants_of(const Graph& graph);

/// The matmuls that have a softmax between them.
std::unordered_set<NodeId> products_of_attention(const Graph& graph);

/// Why a product keeps its own precision, as a clause that follows "since"; empty where it takes the rule's.
std::string refusal_of(const Graph& graph, const Node& product, Precision precision, bool has_weight);

}  // namespace spanlight
