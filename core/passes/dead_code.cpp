// Drops the nodes that no output and no assertion depends on.
#include "core/passes/graph_editor.h"

namespace spanlight {

Graph dead_code(const Graph& graph, PassContext& context) {
  GraphEditor editor(graph, context, [&](const Graph& region) { return dead_code(region, context); });
  for (const NodePtr& node : graph.nodes()) editor.builder().keep(editor.updated(node));
  return sweep(editor.finish(), context, [](const Node&) { return false; });
}

}  // namespace spanlight
