#include "importer/interpreter/written_state.h"

#include "core/ir/state.h"
#include "core/ir/tensor.h"

namespace spanlight {

Graph with_state_marked(Graph graph, const std::set<std::string>& keys) {
  if (keys.empty()) return graph;
  Graph marked;
  for (const NodePtr& node : graph.nodes()) {
    const bool is_written = node->weight && keys.contains(node->weight->key);
    if (!is_written && node->regions.empty()) {
      marked.add(node);
      continue;
    }
    auto copy = std::make_shared<Node>(*node);
    if (is_written) mark_as_state(*copy);
    for (auto& region : copy->regions) region = std::make_shared<Graph>(with_state_marked(*region, keys));
    marked.add(std::move(copy));
  }
  marked.set_outputs(graph.outputs());
  return marked;
}

}  // namespace spanlight
