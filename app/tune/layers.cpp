#include "app/tune/layers.h"

#include <algorithm>
#include <map>

#include "core/analysis/roles.h"
#include "core/ir/tensor.h"
#include "core/ops/op.h"
#include "core/ops/precisions.h"
#include "core/ops/window.h"
#include "core/support/text.h"

namespace spanlight::tuning {
namespace {

/// No rule makes a depthwise convolution faster.
bool is_product(const Graph& graph, const Node& node) {
  return node.op->op_class == OpClass::Contraction && !is_window(graph, node);
}

/// `visit` also gets the graph or region that holds the node.
template <typename Visit>
void for_each_node(const Graph& graph, const Visit& visit) {
  for (const NodePtr& node : graph.nodes()) {
    for (const auto& region : node->regions) for_each_node(*region, visit);
    visit(graph, *node);
  }
}

void add_word(std::string& words, const std::string& word) {
  if (std::ranges::count(split(words, ' '), word) == 0) words += words.empty() ? word : ' ' + word;
}

void add_description(const Graph& graph, std::string& text) {
  for (const NodePtr& node : graph.nodes()) {
    text += cat(node->id, node->op_name(), node->attributes, spelling(node->device), node->backend);
    if (node->weight) text += node->weight->key;
    for (const Result& result : node->results) text += to_string(result.type);
    for (const Value input : node->inputs) text += cat(' ', input.node, '.', input.index);
    for (const auto& region : node->regions) add_description(*region, text);
    text += '\n';
  }
  for (const Group& kernel : graph.groups()) text += cat(kernel.nodes.back(), ' ');
}

}  // namespace

Layers::Layers(const Graph& final_graph, const Origins& origins) : origins_(&origins) {
  std::unordered_map<ScopeId, std::string> shapes;
  for_each_node(final_graph, [&](const Graph& graph, const Node& node) {
    if (!is_product(graph, node)) return;
    const auto [entry, is_new] = shapes.try_emplace(origins[node.home()].scope);
    if (is_new) layers_.push_back({entry->first});
    entry->second += cat(graph.type(node.inputs[1]).shape, node.type().shape);
  });
  const Roles roles(origins);
  std::map<std::pair<uint32_t, std::string>, uint32_t> kinds;
  for (Layer& layer : layers_)
    layer.kind =
        kinds.try_emplace({roles.of(layer.scope), shapes.at(layer.scope)}, kinds.size()).first->second;
  std::ranges::stable_sort(layers_, {}, &Layer::kind);
  for (size_t index = 0; index < layers_.size(); ++index) by_scope_[layers_[index].scope] = index;
}

std::optional<size_t> Layers::layer_of(const Graph& graph, const Node& node) const {
  if (!is_product(graph, node)) return std::nullopt;
  const auto found = by_scope_.find((*origins_)[node.home()].scope);
  return found == by_scope_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<Form> Layers::forms_in(const Graph& final_graph) const {
  std::vector<Form> forms(layers_.size());
  for_each_node(final_graph, [&](const Graph& graph, const Node& node) {
    const std::optional<size_t> layer = layer_of(graph, node);
    if (!layer) return;
    add_word(forms[*layer].precision, precision_of(graph, node));
    add_word(forms[*layer].place, cat(node.device, '/', node.backend));
  });
  return forms;
}

std::vector<Layers::Part> Layers::parts_of(const Graph& graph, const Group& kernel) const {
  std::vector<Part> parts;
  double total = 0;
  for (const NodeId id : kernel.nodes) {
    if (const std::optional<size_t> layer = layer_of(graph, graph[id]))
      total += parts.emplace_back(*layer, static_cast<double>(flops(graph, graph[id])) + 1).fraction;
  }
  for (Part& part : parts) part.fraction /= total;
  return parts;
}

size_t identity_of(const Graph& graph) {
  std::string text;
  add_description(graph, text);
  return std::hash<std::string>()(text);
}

}  // namespace spanlight::tuning
