#include "core/passes/verifier.h"

#include <algorithm>
#include <unordered_map>

#include "core/ops/op.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

template <typename... Parts>
void check(bool holds, const Node& node, const Parts&... fault) {
  if (!holds) fail("The IR is broken: %", node.id, " (", node.op_name(), ") ", fault...);
}

void verify_regions(const Node& node) {
  const bool is_if = node.is("if");
  check(node.regions.size() == (is_if || node.is("while") ? 2 : 0), node, "has the wrong number of regions");
  check(!node.is("assert") || (node.inputs.size() == 1 && node.results.empty()), node,
        "takes one operand and has no result");
  for (const auto& region : node.regions) {
    const bool is_condition = !is_if && region == node.regions.front();
    check(region->inputs().size() + (is_if ? 1 : 0) == node.inputs.size(), node,
          "has a region with other inputs");
    check(region->outputs().size() == (is_condition ? 1 : node.results.size()), node,
          "has a region with other outputs");
  }
}

void verify_groups(const Graph& graph) {
  if (graph.groups().empty()) return;
  const Uses uses(graph);
  std::unordered_map<NodeId, const Group*> group_of;
  for (const Group& group : graph.groups()) {
    check(std::ranges::count(group.nodes, group.plan.anchor) == 1, graph[group.nodes.back()],
          "is in a kernel whose anchor lies outside it");
    for (const NodeId id : group.nodes)
      check(group_of.emplace(id, &group).second, graph[id], "is in two kernels");
    for (const NodeId id : group.nodes) {
      if (id == group.nodes.back()) continue;
      bool is_inner = !uses.is_output(id);
      for (const NodeId reader : uses.readers(id))
        is_inner &= group_of.contains(reader) && group_of[reader] == &group;
      check(is_inner, graph[id], "is read from outside its kernel");
    }
  }
}

void verify_nodes(const Graph& graph, const Origins& origins, NodePositions& ids) {
  for (const NodePtr& node : graph.nodes()) {
    check(ids.add(node->id, 0), *node, "repeats an id");
    check(!node->spans.empty(), *node, "has no span");
    for (const SpanId span : node->spans)
      check(span.value < origins.spans().size(), *node, "has an unknown span");
    const std::vector<TensorType> operands = graph.types(node->inputs);
    if (node->op->type_rule) {
      const TensorType expected = result_type(*node->op, {operands, node->attributes});
      check(node->results.size() == 1 && node->type().plain() == expected, *node, "should give ", expected);
    }
    verify_regions(*node);
    for (const auto& region : node->regions) verify_nodes(*region, origins, ids);
  }
  verify_groups(graph);
}

}  // namespace

void verify(const Graph& graph, const Origins& origins) {
  NodePositions ids;
  verify_nodes(graph, origins, ids);
}

void verify_spans_survive(const Graph& before, const Graph& after, const std::vector<Removal>& removals,
                          const Origins& origins) {
  std::vector<bool> accounted(origins.spans().size());
  for (const Removal& removal : removals) accounted.at(removal.span.value) = true;
  for (const Node* node : after.all_nodes()) {
    for (const SpanId span : node->spans) accounted.at(span.value) = true;
  }
  for (const Node* node : before.all_nodes()) {
    for (const SpanId span : node->spans)
      check(accounted.at(span.value), *node, "lost its span ", origins[span].source);
  }
}

void verify_placement(const Graph& graph) {
  for (const NodePtr& node : graph.nodes()) {
    check(node->device.is_constrained(), *node, "has no device");
    for (const Value input : node->inputs) {
      const VirtualDevice& source = graph.producer(input).device;
      check(source.is_same_hardware(node->device) || node->is("device_copy"), *node, "reads from ", source,
            " without a copy");
    }
    for (const auto& region : node->regions) {
      verify_placement(*region);
      std::vector<Value> ports = region->outputs();
      for (const NodeId input : region->inputs()) ports.push_back({input, 0});
      for (const Value port : ports) {
        const VirtualDevice& device = region->producer(port).device;
        check(device.is_same_hardware(node->device), *node, "exchanges a value with its region on ", device);
      }
    }
  }
}

}  // namespace spanlight
