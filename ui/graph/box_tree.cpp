#include "ui/graph/box_tree.h"

#include <algorithm>

namespace spanlight::ui {
namespace {

/// How many of a node's operands it reads itself. The rest go to the inputs of its regions.
size_t own_operands(const Node& node) {
  if (node.is("while")) return 0;
  return node.is("if") ? 1 : node.inputs.size();
}

}  // namespace

BoxTree::BoxTree(std::shared_ptr<const ModelInfo> model, std::shared_ptr<const Stage> stage)
    : model_(std::move(model)), stage_(std::move(stage)), items_(nest_items(model_->origins, *stage_)) {
  for (ItemId id = 0; id < items_.size(); ++id) by_key_.emplace(items_[id].key, id);
  connect(stage_->graph());
  const std::vector<Value>& outputs = stage_->graph().outputs();
  for (uint32_t index = 0; index < outputs.size(); ++index) {
    add_edge(outputs[index], by_key_.at({ItemKind::Output, index}));
  }
  flow_positions_.clear();
}

std::optional<ItemId> BoxTree::find(const ItemKey& key) const {
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? std::nullopt : std::optional(found->second);
}

bool BoxTree::is_open(ItemId id, const OpenBoxes& open) const {
  const Item& item = items_[id];
  return id == kRootItem || item.is_outline() || (item.is_box() && open.contains(item.key));
}

ItemId BoxTree::common_box(ItemId left, ItemId right) const {
  while (!items_[left].is_box() || right < left || right >= items_[left].end) left = items_[left].parent;
  return left;
}

std::vector<const Node*> BoxTree::constants(ItemId id) const {
  const Item& item = items_[id];
  std::vector<const Node*> found;
  const auto add = [&](const Node& node) {
    if (node.is("constant")) found.push_back(&node);
  };
  if (item.kind() == ItemKind::Output) add(*item.entry->node);
  if (item.kind() == ItemKind::Node) {
    for (const Value input : item.entry->node->inputs) add(item.entry->graph->producer(input));
  }
  return found;
}

void BoxTree::connect(const Graph& graph) {
  for (const NodePtr& node : graph.nodes()) {
    const std::optional<ItemId> item = find(node->id);
    if (!item) continue;
    for (size_t index = 0; index < own_operands(*node); ++index) add_edge(node->inputs[index], *item);
    connect_regions(*node, *item);
  }
}

/// Operands flow into each region, and the regions' results into the node, which gives one of them.
void BoxTree::connect_regions(const Node& node, ItemId item) {
  for (const auto& region : node.regions) {
    size_t operand = own_operands(node);
    for (const NodeId input : region->inputs()) {
      if (operand < node.inputs.size())
        add_edge(node.inputs[operand++], by_key_.at({ItemKind::Node, input.value}));
    }
    connect(*region);
    for (const Value output : region->outputs()) add_edge(output, item);
  }
}

void BoxTree::add_edge(Value value, ItemId target) {
  const std::optional<ItemId> producer = find(value.node);
  if (!producer) return;
  const ItemId common = common_box(*producer, target);
  for (ItemId from = *producer; from != common; from = items_[from].parent) {
    Flow& flow = flow_in(items_[from].parent, value);
    flow.source = from;
    if (items_[from].parent != common) flow.leaves = true;
  }
  for (ItemId to = target; to != common; to = items_[to].parent) {
    std::vector<ItemId>& targets = flow_in(items_[to].parent, value).targets;
    if (to == target || std::ranges::find(targets, to) == targets.end()) targets.push_back(to);
  }
}

Flow& BoxTree::flow_in(ItemId box, Value value) {
  std::vector<Flow>& flows = items_[box].flows;
  const auto [position, is_new] = flow_positions_.try_emplace({box, value}, flows.size());
  if (is_new) flows.push_back({.value = value});
  return flows[position->second];
}

}  // namespace spanlight::ui
