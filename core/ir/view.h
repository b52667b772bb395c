// Tells when a reshape or a transpose needs to move nothing.
#pragma once

#include <optional>

#include "core/ir/graph.h"

namespace spanlight {

/// The layout in which a reshape's or transpose's result is its operand's memory, if there is one.
std::optional<Layout> view_layout(const Node& node, const TensorType& operand);

/// Whether the node's result, in the layout that it has, is its operand's memory.
bool is_view(const Graph& graph, const Node& node);

}  // namespace spanlight
