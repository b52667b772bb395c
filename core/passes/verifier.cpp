#include "core/passes/verifier.h"

#include <algorithm>
#include <utility>

#include "core/ir/prefetch.h"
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
  std::vector<const Group*> group_of(graph.nodes().size());
  for (const Group& group : graph.groups()) {
    check(std::ranges::count(group.nodes, group.plan.anchor) == 1, graph[group.nodes.back()],
          "is in a kernel whose anchor lies outside it");
    for (const NodeId id : group.nodes)
      check(!std::exchange(group_of[graph.position(id)], &group), graph[id], "is in two kernels");
  }
  const auto check_reads = [&](const std::vector<Value>& operands, const Group* reader) {
    for (const Value operand : operands) {
      const Group* group = group_of[graph.position(operand.node)];
      check(!group || group == reader || group->nodes.back() == operand.node, graph[operand.node],
            "is read from outside its kernel");
    }
  };
  for (size_t position = 0; position < group_of.size(); ++position)
    check_reads(graph.nodes()[position]->inputs, group_of[position]);
  check_reads(graph.outputs(), nullptr);
}

bool has_same_result_types(const Node& left, const Node& right) {
  return &left == &right || std::ranges::equal(left.results, right.results, {}, &Result::type, &Result::type);
}

bool has_same_signature(const Node& left, const Node& right) {
  return &left == &right ||
         (left.op == right.op && left.inputs == right.inputs && left.attributes == right.attributes);
}

void verify_types(const Graph& graph, const Graph& verified) {
  std::vector<bool> keeps_types(graph.nodes().size());
  const auto has_kept_type = [&](Value operand) -> bool { return keeps_types[graph.position(operand.node)]; };
  for (size_t position = 0; position < keeps_types.size(); ++position) {
    prefetch_after(graph.nodes(), position);
    const Node& node = *graph.nodes()[position];
    const Node* earlier = verified.contains(node.id) ? &verified[node.id] : nullptr;
    keeps_types[position] = earlier && has_same_result_types(*earlier, node);
    const bool is_verified = earlier && keeps_types[position] && has_same_signature(*earlier, node) &&
                             std::ranges::all_of(node.inputs, has_kept_type);
    if (is_verified) continue;
    const std::vector<TensorType> operands = graph.types(node.inputs);
    if (!node.op->type_rule) continue;
    const TensorType expected = result_type(*node.op, {operands, node.attributes});
    check(node.results.size() == 1 && node.type().plain() == expected, node, "should give ", expected);
  }
}

void verify_nodes(const Graph& graph, const Origins& origins, const Graph& verified, NodePositions& ids) {
  for (size_t position = 0; const NodePtr& node : graph.nodes()) {
    prefetch_after(graph.nodes(), position++);
    check(ids.add(node->id, 0), *node, "repeats an id");
    check(!node->spans.empty(), *node, "has no span");
    for (const SpanId span : node->spans)
      check(span.value < origins.spans().size(), *node, "has an unknown span");
    verify_regions(*node);
    for (const auto& region : node->regions) verify_nodes(*region, origins, {}, ids);
  }
  verify_types(graph, verified);
  verify_groups(graph);
}

}  // namespace

void verify(const Graph& graph, const Origins& origins, const Graph& verified) {
  if (graph.nodes() == verified.nodes()) return verify_groups(graph);
  NodePositions ids;
  verify_nodes(graph, origins, verified, ids);
}

void verify_spans_survive(const Graph& before, const Graph& after, const std::vector<Removal>& removals,
                          const Origins& origins) {
  if (before.nodes() == after.nodes()) return;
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
  for (size_t position = 0; const NodePtr& node : graph.nodes()) {
    prefetch_after(graph.nodes(), position++);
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
