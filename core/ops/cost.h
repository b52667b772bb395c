// Estimates what a node costs, where nothing can measure it alone. The unit is the time of one float32 FLOP
// at a device's peak, so an instruction on one element costs two, as a multiply-add does.
#pragma once

#include <string_view>

#include "core/ir/graph.h"

namespace spanlight {

/// The attribute of an `opaque` node that holds the FLOPs of the nodes that a rule replaced with it.
inline constexpr std::string_view kReplacedFlops = "replaced_flops";

/// Its instructions alone. An exponential takes many, and a product of narrow numbers fewer than its FLOPs.
double arithmetic_cost(const Graph& graph, const Node& node);
/// The greater of that and the time to read its weights. It is at least 1.
double estimated_cost(const Graph& graph, const Node& node);

}  // namespace spanlight
