// Common subexpression elimination: a node that repeats an earlier one is merged into it.
#include <utility>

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

/// Equal wherever `structure_of` is, and far cheaper. Most nodes are alone with theirs.
size_t hash_of(const Node& node, const Builder& builder) {
  if (node.weight) return std::hash<std::string>()(node.weight->key);
  constexpr size_t kPrime = 1'000'003;
  size_t hash = std::hash<const OpDefinition*>()(node.op);
  for (const Value input : node.inputs)
    hash = (hash * kPrime) + (builder.producer(input).uniform_value() ? 1 : std::hash<Value>()(input));
  return hash;
}

/// Finds the first node with another's structure.
class EarliestNodes {
 public:
  explicit EarliestNodes(size_t nodes) { by_hash_.reserve(nodes); }

  /// `node` itself where it is the first.
  NodePtr like(const NodePtr& node, const Builder& builder) {
    const auto [first, is_first] = by_hash_.try_emplace(hash_of(*node, builder), node);
    if (is_first) return node;
    if (const NodePtr earlier = std::exchange(first->second, nullptr))
      by_structure_.try_emplace(structure_of(*earlier, builder), earlier);
    return by_structure_.try_emplace(structure_of(*node, builder), node).first->second;
  }

 private:
  /// Null once a second node has that hash. All of them then go by their structure.
  std::unordered_map<size_t, NodePtr> by_hash_;
  std::unordered_map<std::string, NodePtr> by_structure_;
};

}  // namespace

Graph deduplicate(const Graph& graph, PassContext& context) {
  GraphEditor editor(graph, context, [&](const Graph& region) { return deduplicate(region, context); });
  Builder& builder = editor.builder();
  EarliestNodes earliest(graph.nodes().size());
  for (const NodePtr& original : graph.nodes()) {
    const NodePtr node = editor.updated(original);
    const NodePtr twin = can_merge(*node) ? earliest.like(node, builder) : node;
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
