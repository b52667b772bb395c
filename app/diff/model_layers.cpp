#include "app/diff/model_layers.h"

#include <ranges>

#include "app/diff/weight_reader.h"
#include "core/ir/state.h"

namespace spanlight {
namespace {

std::vector<Value> operands_with_regions(const Node& node) {
  std::vector<Value> operands = node.inputs;
  for (const auto& region : node.regions)
    operands.insert(operands.end(), region->outputs().begin(), region->outputs().end());
  return operands;
}

/// What an output or a later run depends on. Assertions do not count, since each form of a model has its own.
std::unordered_set<NodeId> needed_nodes(const Graph& graph, const std::vector<const Node*>& nodes) {
  std::unordered_set<NodeId> needed;
  for (const Value output : graph.outputs()) needed.insert(output.node);
  for (const Node* node : std::views::reverse(nodes)) {
    if (node->is(kStoreStateOp)) needed.insert(node->id);
    if (!needed.contains(node->id)) continue;
    for (const Value operand : operands_with_regions(*node)) needed.insert(operand.node);
  }
  return needed;
}

}  // namespace

ModelLayers::ModelLayers(const ModelView& view)
    : view_(view), own_ops_(size()), ops_within_(size()), weights_(size()) {
  for (const Scope& scope : origins().scopes()) {
    const ScopeId id{static_cast<uint32_t>(layer_of_.size())};
    const bool is_part_of_parent =
        id != kRootScope && (scope.name == "parametrizations" || layer_of(scope.parent) != scope.parent);
    layer_of_.push_back(is_part_of_parent ? layer_of(scope.parent) : id);
  }
  list_weights();
  if (graph() != nullptr) list_ops();
}

void ModelLayers::list_weights() {
  std::unordered_map<std::string_view, std::shared_ptr<const StoredTensor>> stored;
  if (view_.source != nullptr) {
    for (const SourceValue& value : view_.source->values) {
      if (value.weight && has_values(*value.weight)) stored.emplace(value.name, value.weight);
    }
  }
  std::unordered_set<std::string_view> tied_keys;
  for (const Scope& scope : origins().scopes()) {
    for (const Parameter& parameter : scope.parameters) {
      if (!weight_keys_.insert(parameter.key).second) tied_keys.insert(parameter.key);
    }
  }
  for (uint32_t scope = 0; scope < size(); ++scope) {
    const ScopeId layer = layer_of_[scope];
    const std::string prefix = origins()[layer].path + '.';
    for (const Parameter& parameter : origins().scopes()[scope].parameters) {
      const std::string& name = parameter.name;
      weights_[layer.value].push_back({name, name.starts_with(prefix) ? name.substr(prefix.size()) : name,
                                       parameter.type, stored.contains(name) ? stored.at(name) : nullptr,
                                       parameter.is_buffer || tied_keys.contains(parameter.key)});
    }
  }
}

void ModelLayers::list_ops() {
  const std::vector<const Node*> nodes = graph()->all_nodes();
  const std::unordered_set<NodeId> needed = needed_nodes(*graph(), nodes);
  std::unordered_set<std::string_view> read_keys;
  for (const Node* node : nodes) {
    nodes_.emplace(node->id, node);
    if (node->weight && needed.contains(node->id)) read_keys.insert(node->weight->key);
    if (!needed.contains(node->id) || node->is("input") || node->is("constant")) continue;
    const auto index = static_cast<uint32_t>(ops_.size());
    const ScopeId layer = layer_of(origins()[node->home()].scope);
    op_positions_.add(node->id, index);
    ops_.push_back({node, layer, operands_with_regions(*node), {}});
    for (const Value operand : ops_.back().operands) {
      if (const auto producer = op_giving(operand)) ops_[*producer].readers.push_back(index);
    }
    own_ops_[layer.value].push_back(index);
    for (ScopeId around = layer; around != kRootScope; around = origins()[around].parent)
      ops_within_[around.value].push_back(index);
    ops_within_[kRootScope.value].push_back(index);
  }
  find_unread_weights(read_keys);
}

void ModelLayers::find_unread_weights(const std::unordered_set<std::string_view>& read_keys) {
  for (std::vector<LayerWeight>& weights : weights_) {
    for (LayerWeight& weight : weights)
      weight.is_read = !weight.values || read_keys.contains(weight.values->key);
  }
}

std::optional<uint32_t> ModelLayers::op_giving(Value value) const { return op_positions_.find(value.node); }

bool ModelLayers::is_weight(const Node& constant) const {
  if (!constant.weight || !weight_keys_.contains(constant.weight->key)) return false;
  return !is_integer(constant.type().dtype) || !is_all_zeros(*constant.weight);
}

bool only_arranges(const Node& node) {
  return node.is("reshape") || node.is("transpose") || node.is("broadcast") || node.is("slice");
}

}  // namespace spanlight
