// Common subexpression elimination: a node that repeats an earlier one is merged into it.
#include "core/ir/tensor.h"
#include "core/passes/graph_editor.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// Literals and fills cost nothing, and merging them would tie unrelated layers together.
bool can_merge(const Node& node) {
  if (node.is("constant")) return node.weight != nullptr;
  const bool is_pure = node.regions.empty() && !node.results.empty() && !node.attributes.find("random");
  return is_pure && !node.is("input") && !node.uniform_value();
}

/// Equal for nodes that compute the same, provided that their attributes are equal too.
std::string structure_of(const Node& node, const Builder& builder) {
  if (node.weight) return cat("weight ", node.weight->key, ' ', node.type());
  std::string key = cat(node.op_name(), ' ', node.device, ' ', node.backend, ' ', node.attributes);
  for (const Value input : node.inputs) {
    const Attribute* uniform = builder.producer(input).uniform_value();
    key += uniform ? cat(' ', *uniform, ':', builder.type(input)) : cat(" %", input.node, '.', input.index);
  }
  return key;
}

}  // namespace

Graph deduplicate(const Graph& graph, PassContext& context) {
  GraphEditor editor(graph, context, [&](const Graph& region) { return deduplicate(region, context); });
  Builder& builder = editor.builder();
  std::unordered_map<std::string, NodePtr> earliest;
  for (const NodePtr& original : graph.nodes()) {
    const NodePtr node = editor.updated(original);
    const NodePtr& twin =
        can_merge(*node) ? earliest.emplace(structure_of(*node, builder), node).first->second : node;
    // Tied weights are one tensor although their names differ.
    const bool is_repeat = twin != node && (node->weight || twin->attributes == node->attributes);
    if (!is_repeat) {
      builder.keep(node);
      continue;
    }
    builder.add_spans(twin->id, node->spans);
    context.fates[node->id] = {Fate::Kind::Merged, twin->id};
    for (uint32_t index = 0; index < node->results.size(); ++index)
      editor.redirect(node->value(index), twin->value(index));
  }
  return editor.finish();
}

}  // namespace spanlight
