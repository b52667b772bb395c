// Drops the nodes that no output and no assertion depends on.
#include "core/passes/graph_editor.h"

namespace spanlight {

Graph dead_code(const Graph& graph, PassContext& context) {
  const auto in_region = [&](const Graph& region) { return dead_code(region, context); };
  return sweep(with_regions_edited(graph, context, in_region), context, [](const Node&) { return false; });
}

}  // namespace spanlight
