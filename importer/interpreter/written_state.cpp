#include "importer/interpreter/written_state.h"

#include <unordered_map>

#include "core/ir/state.h"
#include "core/ir/tensor.h"

namespace spanlight {
namespace {

/// By the key of each buffer, the constants that stand for it, those in regions too.
using Holders = std::map<std::string, std::vector<const Node*>>;
/// By a buffer's constant, its `state`.
using States = std::unordered_map<NodeId, NodePtr>;

void find_holders(const std::vector<NodePtr>& nodes, const WrittenBuffers& written, Holders& holders) {
  for (const NodePtr& node : nodes) {
    if (node->weight && written.contains(node->weight->key)) holders[node->weight->key].push_back(node.get());
    for (const auto& region : node->regions) find_holders(region->nodes(), written, holders);
  }
}

/// The constants of the buffers that become state, in the order of the graph.
std::vector<const Node*> buffers_that_matter(const Builder& builder, std::vector<Value> waiting,
                                             const WrittenBuffers& written) {
  Holders holders;
  find_holders(builder.nodes(), written, holders);
  std::map<size_t, const Node*> found;
  NodePositions reached;
  while (!waiting.empty()) {
    const Node& node = builder.producer(waiting.back());
    waiting.pop_back();
    if (!reached.add(node.id, 0)) continue;
    waiting.insert(waiting.end(), node.inputs.begin(), node.inputs.end());
    if (!node.weight || !written.contains(node.weight->key)) continue;
    const std::optional<Value>& last = written.at(node.weight->key);
    const bool is_alone = holders.at(node.weight->key).size() == 1;
    if (!last || !is_alone || builder.type(*last) != node.type()) continue;
    found.emplace(builder.position(node.id), &node);
    waiting.push_back(*last);
  }
  std::vector<const Node*> constants;
  constants.reserve(found.size());
  for (const auto& [position, constant] : found) constants.push_back(constant);
  return constants;
}

/// Marks the buffers' constants, and puts each `state` between its constant and that one's readers.
Graph rewired(const Graph& graph, const WrittenBuffers& written, const States& states) {
  const auto current = [&](std::vector<Value> values) {
    for (Value& value : values) {
      if (const auto state = states.find(value.node); state != states.end()) value = state->second->value();
    }
    return values;
  };
  Graph result;
  for (const NodePtr& node : graph.nodes()) {
    auto copy = std::make_shared<Node>(*node);
    if (node->weight && written.contains(node->weight->key)) mark_as_state(*copy);
    copy->inputs = current(node->inputs);
    for (auto& region : copy->regions) region = std::make_shared<Graph>(rewired(*region, written, {}));
    result.add(std::move(copy));
    if (const auto state = states.find(node->id); state != states.end()) result.add(state->second);
  }
  result.set_outputs(current(graph.outputs()));
  return result;
}

}  // namespace

Graph graph_with_state(Regions& regions, const std::vector<Value>& outputs, const WrittenBuffers& written) {
  if (written.empty()) return regions.to_graph(outputs, {});
  Builder& builder = regions.builder();
  States states;
  for (const Node* saved : buffers_that_matter(builder, outputs, written)) {
    const Attributes name{{"name", saved->attributes["name"]}};
    const Value last = *written.at(saved->weight->key);
    // A buffer's own span lies in no call of its layer, so both ops are drawn and placed with the write.
    const Node& writer = builder.producer(last);
    regions.stamp(writer.inputs.empty() ? saved->home() : writer.home());
    builder.add(kStateOp, {.inputs = {saved->value()}, .attributes = name, .results = saved->results});
    states.emplace(saved->id, builder.nodes().back());
    builder.add(kStoreStateOp, {.inputs = {last}, .attributes = name});
  }
  return rewired(regions.to_graph(outputs, {}), written, states);
}

}  // namespace spanlight
