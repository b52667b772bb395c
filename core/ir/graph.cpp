#include "core/ir/graph.h"

#include "core/ir/op_definition.h"
#include "core/ir/prefetch.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

void collect_nodes(const Graph& graph, std::vector<const Node*>& nodes) {
  for (const NodePtr& node : graph.nodes()) {
    for (const auto& region : node->regions) collect_nodes(*region, nodes);
    nodes.push_back(node.get());
  }
}

}  // namespace

bool Node::is(OpName op_name) const { return op->name == op_name; }
std::string_view Node::op_name() const { return op->name; }
std::string Node::label() const { return is("opaque") ? attributes["target"].text() : std::string(op->name); }

const Attribute* Node::uniform_value() const {
  return is("constant") || is("fill") ? attributes.find("value") : nullptr;
}

const Node& Graph::add(NodePtr node) {
  for (const Value input : node->inputs) {
    require(contains(input.node), "Node ", node->id, " comes before its producer ", input.node);
  }
  require(positions_.add(node->id, nodes_.size()), "Two nodes have the id ", node->id);
  if (node->is("input")) inputs_.push_back(node->id);
  return *nodes_.emplace_back(std::move(node));
}

std::unordered_map<NodeId, const Group*> Graph::groups_by_node() const {
  std::unordered_map<NodeId, const Group*> group_of;
  for (const Group& group : groups_) {
    for (const NodeId id : group.nodes) group_of.emplace(id, &group);
  }
  return group_of;
}

std::vector<TensorType> Graph::types(const std::vector<Value>& values) const {
  std::vector<TensorType> result;
  result.reserve(values.size());
  for (const Value value : values) result.push_back(type(value));
  return result;
}

std::vector<const Node*> Graph::all_nodes() const {
  std::vector<const Node*> nodes;
  nodes.reserve(nodes_.size());
  collect_nodes(*this, nodes);
  return nodes;
}

Uses::Uses(const Graph& graph)
    : graph_(&graph), readers_(graph.nodes().size()), is_output_(graph.nodes().size()) {
  for (size_t position = 0; const NodePtr& node : graph.nodes()) {
    prefetch_after(graph.nodes(), position++);
    for (const Value input : node->inputs) {
      std::vector<NodeId>& readers = readers_[graph.position(input.node)];
      if (readers.empty() || readers.back() != node->id) readers.push_back(node->id);
    }
  }
  for (const Value output : graph.outputs()) is_output_[graph.position(output.node)] = true;
}

}  // namespace spanlight
