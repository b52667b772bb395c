#include "core/runtime/kernel_set.h"

#include "core/ir/builder.h"

namespace spanlight {
namespace {

std::string structure_of(const Graph& body) {
  std::string key;
  for (const NodePtr& node : body.nodes()) {
    key += cat(node->op_name(), ' ', node->attributes, ' ', node->type(), node->type().layout.panel_depth);
    for (const Value input : node->inputs) key += cat(' ', input.node);
    key += '\n';
  }
  return key;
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
    builder.stamp({graph.producer(operand).spans, step.node->device, {}});
    inner.emplace(operand, builder.input(cat("in", inner.size()), graph.type(operand)));
  }
  for (const NodeId id : step.group->nodes) {
    Node node = graph[id];
    for (Value& input : node.inputs) {
      if (!inner.contains(input)) copy(graph.producer(input));
      input = inner.at(input);
    }
    copy(std::move(node));
  }
  return {step.group->name, builder.finish({inner.at(step.node->value())})};
}

size_t KernelSet::add(KernelSource source) {
  const auto [entry, is_new] = numbers_.emplace(structure_of(source.body), sources_.size());
  if (is_new) sources_.push_back(std::move(source));
  return entry->second;
}

void KernelSet::compile(Device& device, ThreadPool& pool, const Device::Progress& progress) {
  if (!sources_.empty()) kernels_ = device.compile(sources_, pool, progress);
}

}  // namespace spanlight
