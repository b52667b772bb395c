#include "core/runtime/artifact.h"

#include <algorithm>

#include "core/ops/builder.h"
#include "core/runtime/brief_kernels.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// Equal for two kernels exactly when one piece of code serves both.
std::string key_of(const KernelArtifact& kernel) {
  const KernelSource& source = kernel.source;
  std::string key = cat(kernel.device, ' ', kernel.backend, ' ', static_cast<int>(source.plan.kind));
  for (const auto& [name, choice] : source.plan.choices) key += cat(' ', name, choice);
  for (const NodePtr& node : source.body.nodes()) {
    key += cat(node->op_name(), ' ', node->attributes, ' ', node->type(), node->type().layout.panel_depth,
               node->device.memory_scope);
    for (const Value input : node->inputs) key += cat(' ', input.node);
    key += '\n';
  }
  return key;
}

/// The kernels from `first` on compute only constants, and so each of their groups runs once.
void mark_brief_kernels(Artifact& artifact, size_t first) {
  constexpr int64_t kMostElements = int64_t{1} << 20U;
  std::vector<int64_t> runs(artifact.kernels.size());
  for (const auto& [group, number] : artifact.kernel_numbers) ++runs[number];
  for (size_t number = first; number < runs.size(); ++number) {
    KernelSource& source = artifact.kernels[number].source;
    const auto is_small = [&](const NodePtr& node) {
      return node->type().elements() <= kMostElements / runs[number];
    };
    const bool is_linear = source.plan.kind == KernelKind::Map || source.plan.kind == KernelKind::Reduce;
    if (is_linear && std::ranges::all_of(source.body.nodes(), is_small))
      source.plan.choices[kBriefChoice] = {1};
  }
}

}  // namespace

KernelSource kernel_source(const Graph& graph, const PlanStep& step) {
  NodeIds ids;
  Builder builder(ids);
  std::unordered_map<Value, Value> inner;
  const auto copy = [&](Node node) {
    const Value outer = node.value();
    builder.stamp({node.spans, node.device, {}});
    const std::string_view op = node.op_name();
    inner.emplace(outer, builder.add(op, std::move(node)).value());
  };
  for (const Value operand : step.operands) {
    const Node& producer = graph.producer(operand);
    Node input{.attributes = {{"name", cat("in", inner.size())}}, .results = {{.type = graph.type(operand)}}};
    VirtualDevice device = producer.device;
    if (producer.is("constant")) {
      input.attributes.set("constant", true);
    } else {
      device.memory_scope.clear();
    }
    builder.stamp({producer.spans, device, {}});
    inner.emplace(operand, builder.add("input", std::move(input)).value());
  }
  for (const NodeId id : step.group->nodes) {
    Node node = graph[id];
    for (Value& input : node.inputs) {
      if (!inner.contains(input)) copy(graph.producer(input));
      input = inner.at(input);
    }
    copy(std::move(node));
  }
  KernelPlan plan = step.group->plan;
  plan.anchor = inner.at({plan.anchor}).node;
  return {step.group->name, builder.finish({inner.at(step.node->value())}), std::move(plan)};
}

bool is_computed_constant(const Node& node) {
  return node.is("constant") && (node.definition || !same_arrangement(node.type(), node.type().plain()));
}

Artifact make_artifact(std::shared_ptr<const Graph> graph, ConstantPlan constants) {
  Artifact artifact{std::move(graph), std::move(constants)};
  std::unordered_map<std::string, size_t> numbers;
  const auto add = [&](const Graph& owner, const PlanStep& step) {
    if (step.kind != PlanStep::Kind::Kernel || step.node->type().elements() == 0) return;
    KernelArtifact kernel{kernel_source(owner, step), {}, step.node->device, step.node->backend};
    const auto [entry, is_new] = numbers.emplace(key_of(kernel), artifact.kernels.size());
    if (is_new) artifact.kernels.push_back(std::move(kernel));
    artifact.kernel_numbers.emplace(step.group, entry->second);
  };
  for_each_step(*artifact.graph, add);
  if (!artifact.constants.graph) return artifact;
  const size_t first_of_constants = artifact.kernels.size();
  for_each_step(*artifact.constants.graph, add);
  mark_brief_kernels(artifact, first_of_constants);
  return artifact;
}

}  // namespace spanlight
