#include "core/runtime/plan.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <unordered_set>

#include "core/ir/state.h"
#include "core/ir/view.h"
#include "core/ops/op.h"
#include "core/runtime/in_place.h"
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
    } else if (node->is(kStateOp)) {
      steps.push_back({Kind::View, node.get(), nullptr, node->inputs});
    } else if (op_class == OpClass::Control) {
      steps.push_back({Kind::Control, node.get(), nullptr, node->inputs});
    } else if (op_class == OpClass::Copy) {
      steps.push_back({Kind::Copy, node.get(), nullptr, node->inputs});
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
      if (shared_operand(step) == operand) buffer_of.emplace(step.node->value(), found->second);
    }
    if (!has_own_result(step)) continue;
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

/// Whether a kernel reads each element of an operand only to write the same element of its result, and once.
bool can_overwrite(const Graph& graph, const PlanStep& step, Value operand) {
  if (step.kind != Kind::Kernel || step.node->backend != kNative || graph.type(operand) != step.node->type())
    return false;
  // The other schedules may compute an element twice.
  const KernelKind kind = step.group->plan.kind;
  if (kind != KernelKind::Map && kind != KernelKind::Matmul && kind != KernelKind::Convolution) return false;
  std::unordered_set<Value> derived{operand};
  for (const NodeId id : step.group->nodes) {
    const Node& node = graph[id];
    if (std::ranges::none_of(node.inputs, [&](Value input) { return derived.contains(input); })) continue;
    if (node.op->op_class != OpClass::Elementwise) return false;
    derived.insert(node.value());
  }
  return true;
}

/// For each view, and each scatter in place, the value whose memory it shares.
using Bases = std::unordered_map<Value, Value>;

Value viewed_by(const Bases& bases, Value value) {
  const auto found = bases.find(value);
  return found == bases.end() ? value : found->second;
}

/// For a buffer, the one whose place it takes.
using Successions = std::unordered_map<const ArenaBuffer*, const ArenaBuffer*>;

/// Lets a kernel write over an operand that nothing reads afterwards, whose cache lines it holds already.
/// That operand then needs to stay intact only until the step before.
Successions overwrite_operands(const Graph& graph, const std::vector<PlanStep>& steps,
                               const std::vector<ArenaBuffer*>& buffers) {
  Bases views;
  for (const PlanStep& step : steps) {
    if (const auto shared = shared_operand(step))
      views.emplace(step.node->value(), viewed_by(views, *shared));
  }
  std::unordered_map<Value, ArenaBuffer*> earlier;
  Successions successions;
  for (ArenaBuffer* buffer : buffers) {
    const PlanStep& step = steps[buffer->first_step];
    for (const Value operand : step.operands) {
      const Value base = viewed_by(views, operand);
      const auto found = earlier.find(base);
      if (found == earlier.end() || found->second->last_step != buffer->first_step) continue;
      const auto is_alias = [&](Value other) { return other != operand && viewed_by(views, other) == base; };
      if (std::ranges::any_of(step.operands, is_alias) || !can_overwrite(graph, step, operand)) continue;
      --found->second->last_step;
      successions.emplace(buffer, found->second);
      break;
    }
    earlier.emplace(buffer->value, buffer);
  }
  return successions;
}

/// Gives each buffer in turn the lowest gap that fits. Reusing the lowest addresses keeps them in cache.
int64_t assign_offsets(const std::vector<ArenaBuffer*>& buffers, const Successions& successions) {
  std::multimap<int64_t, const ArenaBuffer*> live;
  int64_t size = 0;
  for (ArenaBuffer* next : buffers) {
    ArenaBuffer& buffer = *next;
    std::erase_if(live, [&](const auto& entry) { return entry.second->last_step < buffer.first_step; });
    for (const auto& [offset, other] : live) {
      if (offset - buffer.offset >= buffer.bytes) break;
      buffer.offset = std::max(buffer.offset, offset + other->bytes);
    }
    if (const auto taken = successions.find(next); taken != successions.end())
      buffer.offset = taken->second->offset;
    live.emplace(buffer.offset, &buffer);
    size = std::max(size, buffer.offset + buffer.bytes);
  }
  return size;
}

/// Gives each buffer the free block of its device that is nearest in size, and grows it where needed.
void assign_blocks(const Graph& graph, const std::vector<ArenaBuffer*>& buffers,
                   std::vector<ArenaBlock>& blocks) {
  std::map<size_t, size_t> busy_until;
  for (ArenaBuffer* buffer : buffers) {
    const VirtualDevice& device = graph.producer(buffer->value).device;
    const auto misfit = [&](size_t block) { return std::abs(blocks[block].bytes - buffer->bytes); };
    buffer->block = blocks.size();
    for (const auto& [block, last_step] : busy_until) {
      if (last_step >= buffer->first_step || !blocks[block].device.is_same_hardware(device)) continue;
      if (buffer->block == blocks.size() || misfit(block) < misfit(buffer->block)) buffer->block = block;
    }
    if (buffer->block == blocks.size()) blocks.push_back({device});
    blocks[buffer->block].bytes = std::max(blocks[buffer->block].bytes, buffer->bytes);
    busy_until[buffer->block] = buffer->last_step;
  }
}

}  // namespace

Plan make_plan(const Graph& graph) {
  Plan plan{.steps = steps_of(graph)};
  plan.buffers = buffers_of(graph, plan.steps);
  std::vector<ArenaBuffer*> on_host;
  std::vector<ArenaBuffer*> elsewhere;
  for (ArenaBuffer& buffer : plan.buffers)
    (graph.producer(buffer.value).device.is_host() ? on_host : elsewhere).push_back(&buffer);
  plan.blocks = {
      {VirtualDevice::host(), assign_offsets(on_host, overwrite_operands(graph, plan.steps, on_host))}};
  assign_blocks(graph, elsewhere, plan.blocks);
  for (const ArenaBlock& block : plan.blocks) plan.arena_bytes += block.bytes;
  return plan;
}

void for_each_step(const Graph& graph, const std::function<void(const Graph&, const PlanStep&)>& visit) {
  for (const PlanStep& step : steps_of(graph)) {
    for (const auto& region : step.node->regions) for_each_step(*region, visit);
    visit(graph, step);
  }
}

}  // namespace spanlight
