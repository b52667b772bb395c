#include "app/accuracy/plain_values.h"

#include <algorithm>

#include "app/backends/backends.h"
#include "app/tensors/codes.h"
#include "core/lower/pipeline.h"
#include "core/ops/precisions.h"

namespace spanlight {

std::shared_ptr<const Graph> plain_graph(std::shared_ptr<const Graph> imported, const Origins& origins,
                                         const ModelOptions& options) {
  const ModelOptions without_rules{.optimization = options.optimization,
                                   .disabled_passes = options.disabled_passes};
  const Lowering lowering = lower({std::move(imported), origins, without_rules, this_machine()});
  return std::ranges::find(lowering.stages, "decompose", &Stage::name)->graph;
}

bool changes_grid(const Graph& graph, const Node& node) {
  const std::optional<CodeGrid> made = node.is("dequantize") ? grid_of(graph, node.inputs[0]) : std::nullopt;
  if (!made) return false;
  const auto differs = [&](size_t operand, double expected) {
    if (operand >= node.inputs.size()) return expected != 0;
    const Attribute* literal = graph.producer(node.inputs[operand]).uniform_value();
    return literal != nullptr && static_cast<float>(literal->number()) != static_cast<float>(expected);
  };
  return differs(1, made->scale) || differs(2, static_cast<double>(made->zero_point));
}

bool keeps_numbers(const Graph& graph, const Node& node) {
  if (changes_grid(graph, node)) return false;
  return node.is("reshape") || node.is("relayout") || node.is("device_copy") || is_conversion(graph, node);
}

Value root_of(const Graph& graph, Value value) {
  while (keeps_numbers(graph, graph.producer(value))) value = graph.producer(value).inputs[0];
  return value;
}

PlainValues::PlainValues(const Graph& final_graph, const Graph& plain) {
  add_roots(final_graph, final_roots_);
  add_roots(plain, plain_roots_);
}

void PlainValues::add_roots(const Graph& graph, RootsByName& roots) {
  for (const NodePtr& node : graph.nodes()) {
    for (const auto& region : node->regions) add_roots(*region, roots);
    for (uint32_t index = 0; index < node->results.size(); ++index) {
      if (node->results[index].equals.empty()) continue;
      const Value root = root_of(graph, node->value(index));
      const Node& producer = graph.producer(root);
      if (producer.is("input") || producer.is("constant")) continue;
      std::vector<Value>& known = roots[node->results[index].equals];
      if (std::ranges::count(known, root) == 0) known.push_back(root);
    }
  }
}

std::optional<Value> PlainValues::find(const Graph& owner, Value value) const {
  const auto name_of = [&]() -> const std::string& {
    return owner.producer(value).results[value.index].equals;
  };
  while (!plain_roots_.contains(name_of()) && keeps_numbers(owner, owner.producer(value)))
    value = owner.producer(value).inputs[0];
  const auto plain = plain_roots_.find(name_of());
  const auto ours = final_roots_.find(name_of());
  if (plain == plain_roots_.end() || ours == final_roots_.end()) return std::nullopt;
  if (plain->second.size() == 1) return plain->second.front();
  const auto turn = std::ranges::find(ours->second, root_of(owner, value));
  if (ours->second.size() != plain->second.size() || turn == ours->second.end()) return std::nullopt;
  return plain->second[turn - ours->second.begin()];
}

}  // namespace spanlight
