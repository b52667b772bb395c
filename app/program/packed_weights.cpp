#include "app/program/packed_weights.h"

#include "core/support/text.h"

namespace spanlight {
namespace {

std::string type_text(const Node& node) { return cat(node.type(), node.type().layout.panel_depth); }

}  // namespace

Constants PackedWeights::keep_only_for(const Graph& graph) {
  Constants known;
  if (tensors_.empty()) return known;
  Recipes found;
  std::unordered_map<Recipe, Tensor> kept;
  for (const Node* node : graph.all_nodes()) {
    if (!is_computed_constant(*node)) continue;
    const auto held = tensors_.find(recipe_of_constant(*node, found));
    if (held == tensors_.end()) continue;
    known.emplace(node->id, held->second);
    kept.insert(*held);
  }
  tensors_ = std::move(kept);
  return known;
}

void PackedWeights::add(const Graph& graph, const Constants& computed) {
  Recipes found;
  for (const Node* node : graph.all_nodes()) {
    if (is_computed_constant(*node))
      tensors_.emplace(recipe_of_constant(*node, found), computed.at(node->id));
  }
}

PackedWeights::Recipe PackedWeights::recipe_of_constant(const Node& constant, Recipes& found) {
  if (const auto known = found.find(&constant); known != found.end()) return known->second;
  if (!constant.definition) {
    const std::string value =
        constant.weight ? "weight " + constant.weight->key : cat("literal ", constant.attributes);
    return number_of(cat(value, ' ', type_text(constant)));
  }
  std::unordered_map<NodeId, Recipe> parts;
  for (const NodePtr& part : constant.definition->nodes()) {
    std::string text = cat(part->op_name(), ' ', part->attributes, ' ', type_text(*part));
    for (const Value input : part->inputs) text += cat(' ', parts.at(input.node));
    parts[part->id] = part->is("constant") ? recipe_of_constant(*part, found) : number_of(text);
  }
  const Recipe root = parts.at(constant.definition->outputs()[0].node);
  return found[&constant] = number_of(cat("folded ", root, ' ', type_text(constant)));
}

PackedWeights::Recipe PackedWeights::number_of(const std::string& text) {
  return numbers_.emplace(text, numbers_.size()).first->second;
}

}  // namespace spanlight
