#include "importer/interpreter/regions.h"

#include <unordered_map>

#include "core/ops/assertion.h"

namespace spanlight {

Regions::Regions() { open(SpanId{}); }

Value Regions::capture(Value value, size_t level) {
  Region& region = open_.at(level);
  if (region.builder.contains(value.node)) return value;
  const Value outer = capture(value, level - 1);
  const auto found = region.captures.find(outer);
  // A conversion that was taken back takes its nodes with it.
  if (found != region.captures.end() && region.builder.contains(found->second.node)) return found->second;
  const Result& result = open_[level - 1].builder.producer(outer).results.at(outer.index);
  const TemporaryStamp stamp(region.builder, region.span);
  const Value input = region.builder.input(result.equals.empty() ? "captured" : result.equals, result.type);
  region.captures.insert_or_assign(outer, input);
  return input;
}

Value Regions::weight(const SourceValue& weight) {
  Region& region = open_.back();
  const auto found = region.weights.find(&weight);
  if (found != region.weights.end() && region.builder.contains(found->second.node)) return found->second;
  const TemporaryStamp stamp(region.builder, weight.span ? *weight.span : region.builder.stamp().spans.at(0));
  const Value constant = region.builder.weight(weight.name, weight.weight);
  region.builder.describe(constant, weight.name);
  region.weights.insert_or_assign(&weight, constant);
  return constant;
}

void Regions::open(SpanId span) {
  open_.push_back({.builder = Builder(ids_), .span = span});
  stamp(span);
}

Region Regions::close() {
  Region region = std::move(open_.back());
  open_.pop_back();
  return region;
}

void Regions::unwind(size_t depth) {
  while (open_.size() > depth) open_.pop_back();
}

Value Regions::add_parameter(std::string name, TensorType type) {
  return open_.back().parameters.emplace_back(builder().input(std::move(name), std::move(type)));
}

Graph Regions::to_graph(const std::vector<Value>& outputs, const std::vector<Value>& captured) {
  std::vector<Value> inputs = open_.back().parameters;
  for (const Value outer : captured) inputs.push_back(capture(outer));
  const std::vector<NodePtr>& nodes = builder().nodes();

  NodePositions live;
  for (const Value output : outputs) live.add(output.node, 0);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (!live.contains((*node)->id) && !kept_.contains((*node)->id) && !holds_assertion(**node)) continue;
    live.add((*node)->id, 0);
    for (const Value input : (*node)->inputs) live.add(input.node, 0);
  }

  std::unordered_map<NodeId, NodePtr> input_nodes;
  for (const NodePtr& node : nodes) {
    if (node->is("input")) input_nodes.emplace(node->id, node);
  }
  Graph graph;
  for (const Value input : inputs) graph.add(input_nodes.at(input.node));
  for (const NodePtr& node : nodes) {
    if (live.contains(node->id) && !node->is("input")) graph.add(node);
  }
  graph.set_outputs(outputs);
  return graph;
}

}  // namespace spanlight
