#include "core/runtime/kernel_set.h"

#include "core/ops/builder.h"

namespace spanlight {

std::string structure_of(const KernelSource& source) {
  std::string key;
  for (const NodePtr& node : source.body.nodes()) {
    key += cat(node->op_name(), ' ', node->attributes, ' ', node->type(), node->type().layout.panel_depth,
               node->device.memory_scope);
    for (const Value input : node->inputs) key += cat(' ', input.node);
    key += '\n';
  }
  return key;
}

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
  return {step.group->name, builder.finish({inner.at(step.node->value())})};
}

size_t KernelSet::add(KernelSource source, Device& device) {
  const auto [entry, is_new] = numbers_[&device].emplace(structure_of(source), sources_.size());
  if (is_new) sources_.push_back(std::move(source));
  return entry->second;
}

void KernelSet::compile(ThreadPool& pool, const Device::Progress& progress) {
  kernels_.resize(sources_.size());
  size_t done_before = 0;
  for (const auto& [device, numbers] : numbers_) {
    std::vector<KernelSource> sources;
    for (const auto& [structure, number] : numbers) sources.push_back(sources_[number]);
    const auto compiled = device->compile(sources, pool, [&](size_t done) { progress(done_before + done); });
    size_t next = 0;
    for (const auto& [structure, number] : numbers) kernels_[number] = compiled.at(next++);
    done_before += sources.size();
  }
}

}  // namespace spanlight
