#include "core/runtime/plan.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "core/ir/view.h"
#include "core/ops/op.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

using Kind = PlanStep::Kind;

constexpr int64_t kAlignment = 64;

std::vector<Value> kernel_operands(const Graph& graph, const Group& group) {
  std::vector<Value> operands;
  for (const NodeId id : group.nodes) {
    for (const Value input : graph[id].inputs) {
      const Node& producer = graph.producer(input);
      const bool is_literal = producer.is("constant") && producer.uniform_value();
      const bool is_inner =
          std::find(group.nodes.begin(), group.nodes.end(), input.node) != group.nodes.end();
      const bool is_listed = std::find(operands.begin(), operands.end(), input) != operands.end();
      if (!is_literal && !is_inner && !is_listed) operands.push_back(input);
    }
  }
  return operands;
}

std::vector<PlanStep> steps_of(const Graph& graph) {
  const auto group_of = graph.groups_by_node();
  std::vector<PlanStep> steps;
  for (const NodePtr& node : graph.nodes()) {
    const OpClass op_class = node->op->op_class;
    const Group* group = group_of.contains(node->id) ? group_of.at(node->id) : nullptr;
    if (op_class == OpClass::Source || (group && group->nodes.back() != node->id)) continue;
    if (op_class == OpClass::Opaque) {
      steps.push_back({Kind::Foreign, node.get(), group, node->inputs});
    } else if (op_class == OpClass::Control) {
      steps.push_back({Kind::Control, node.get(), nullptr, node->inputs});
    } else if (group) {
      steps.push_back({Kind::Kernel, node.get(), group, kernel_operands(graph, *group)});
    } else {
      require(is_view(graph, *node), "%", node->id, " (", node->op_name(), ") is in no kernel");
      steps.push_back({Kind::View, node.get(), nullptr, node->inputs});
    }
  }
  return steps;
}

std::vector<ArenaBuffer> buffers_of(const Graph& graph, const std::vector<PlanStep>& steps) {
  std::vector<ArenaBuffer> buffers;
  std::unordered_map<Value, size_t> buffer_of;
  for (size_t index = 0; index < steps.size(); ++index) {
    const PlanStep& step = steps[index];
    for (const Value operand : step.operands) {
      const auto found = buffer_of.find(operand);
      if (found == buffer_of.end()) continue;
      buffers[found->second].last_step = index;
      if (step.kind == Kind::View) buffer_of.emplace(step.node->value(), found->second);
    }
    if (step.kind != Kind::Kernel) continue;
    const int64_t bytes = (step.node->type().bytes() + kAlignment - 1) / kAlignment * kAlignment;
    buffer_of.emplace(step.node->value(), buffers.size());
    buffers.push_back({step.node->value(), bytes, index, index});
  }
  std::unordered_set<Value> outputs;
  for (const Value output : graph.outputs()) {
    if (buffer_of.contains(output)) outputs.insert(buffers[buffer_of[output]].value);
  }
  std::erase_if(buffers, [&](const ArenaBuffer& buffer) { return outputs.contains(buffer.value); });
  return buffers;
}

/// Gives each buffer in turn the lowest gap that fits. Reusing the lowest addresses keeps them in cache.
int64_t assign_offsets(std::vector<ArenaBuffer>& buffers) {
  std::multimap<int64_t, const ArenaBuffer*> live;
  int64_t size = 0;
  for (ArenaBuffer& buffer : buffers) {
    std::erase_if(live, [&](const auto& entry) { return entry.second->last_step < buffer.first_step; });
    for (const auto& [offset, other] : live) {
      if (offset - buffer.offset >= buffer.bytes) break;
      buffer.offset = std::max(buffer.offset, offset + other->bytes);
    }
    live.emplace(buffer.offset, &buffer);
    size = std::max(size, buffer.offset + buffer.bytes);
  }
  return size;
}

}  // namespace

Plan make_plan(const Graph& graph) {
  Plan plan{.steps = steps_of(graph)};
  plan.buffers = buffers_of(graph, plan.steps);
  plan.arena_bytes = assign_offsets(plan.buffers);
  return plan;
}

}  // namespace spanlight
