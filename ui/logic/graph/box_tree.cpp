#include "ui/logic/graph/box_tree.h"

#include <algorithm>

namespace spanlight::ui {

BoxTree::BoxTree(std::shared_ptr<const ModelInfo> model, std::shared_ptr<const StageIndex> stage)
    : model_(std::move(model)),
      stage_(std::move(stage)),
      repeats_(model_->origins),
      regions_(offloaded_regions(*stage_)),
      items_(nest_items(model_->origins, *stage_, regions_)),
      by_entry_(stage_->entries().size(), kRootItem) {
  for (ItemId id = 0; id < items_.size(); ++id) {
    if (items_[id].kind() == ItemKind::Node) {
      by_entry_[stage_->position(*items_[id].entry)] = id;
    } else {
      by_key_.emplace(items_[id].key, id);
    }
  }
  flow_positions_.reserve(2 * items_.size());
  visit_edges(stage_->graph(), [this](Value value, NodeId reader) {
    if (const std::optional<ItemId> item = find(reader)) add_edge(value, *item);
  });
  const std::vector<Value>& outputs = stage_->graph().outputs();
  for (uint32_t index = 0; index < outputs.size(); ++index) {
    add_edge(outputs[index], by_key_.at({ItemKind::Output, index}));
  }
  flow_positions_ = decltype(flow_positions_)();
}

std::optional<ItemId> BoxTree::find(const ItemKey& key) const {
  if (key.kind == ItemKind::Node) return find(NodeId{key.id});
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<ItemId> BoxTree::find(NodeId node) const {
  const StageIndex::Entry* entry = stage_->find(node);
  return entry != nullptr ? find(*entry) : std::nullopt;
}

std::optional<ItemId> BoxTree::find(const StageIndex::Entry& entry) const {
  const ItemId id = by_entry_[stage_->position(entry)];
  return id == kRootItem ? std::nullopt : std::optional(id);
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

void BoxTree::add_edge(Value value, ItemId target) {
  const std::optional<ItemId> producer = find(value.node);
  if (!producer) return;
  const ItemId common = common_box(*producer, target);
  for (ItemId from = *producer; from != common; from = items_[from].parent) {
    Flow& flow = flow_in(items_[from].parent, value).first;
    flow.source = from;
    if (items_[from].parent != common) flow.leaves = true;
  }
  for (ItemId to = target; to != common; to = items_[to].parent) {
    const auto [flow, is_new] = flow_in(items_[to].parent, value);
    flow.targets.push_back(to);
    // The value has found its way into this box before.
    if (!is_new) return;
  }
}

std::pair<Flow&, bool> BoxTree::flow_in(ItemId box, Value value) {
  std::vector<Flow>& flows = items_[box].flows;
  const uint64_t key = (uint64_t{box} << 32U) + value.node.value;
  for (auto [known, end] = flow_positions_.equal_range(key); known != end; ++known) {
    if (flows[known->second].value == value) return {flows[known->second], false};
  }
  flow_positions_.emplace(key, flows.size());
  flows.push_back({.value = value});
  return {flows.back(), true};
}

/// LibTorch's regions come from union-find over its ops, in one walk in the graph's order. Each node counts
/// how often a path to it has left LibTorch, at most. An op joins its producer only where their counts are
/// equal, since otherwise a path leaves the region and comes back.
Regions offloaded_regions(const StageIndex& stage) {
  const std::vector<StageIndex::Entry>& entries = stage.entries();
  Regions regions(entries.size());
  if (stage.is_source()) return regions;
  std::vector<bool> is_foreign(entries.size());
  std::vector<uint32_t> exits(entries.size());
  std::vector<uint32_t> leader(entries.size());
  const auto find = [&](uint32_t position) {
    while (leader[position] != position) {
      leader[position] = leader[leader[position]];
      position = leader[position];
    }
    return position;
  };
  for (uint32_t position = 0; position < entries.size(); ++position) {
    const StageIndex::Entry& entry = entries[position];
    leader[position] = position;
    is_foreign[position] = entry.is_op && entry.node->backend == kLibTorch && !entry.node->offload;
    for (const uint32_t producer : stage.producers(entry)) {
      const bool leaves = is_foreign[producer] && !is_foreign[position];
      exits[position] = std::max(exits[position], exits[producer] + (leaves ? 1 : 0));
    }
    for (const uint32_t producer : stage.producers(entry)) {
      if (!is_foreign[position] || !is_foreign[producer] || exits[producer] != exits[position]) continue;
      const auto [first, second] = std::minmax({find(producer), find(position)});
      leader[second] = first;
    }
  }
  uint32_t count = 0;
  for (uint32_t position = 0; position < entries.size(); ++position) {
    if (entries[position].node->offload) regions[position] = entries[position].node->offload->region;
    if (is_foreign[position])
      regions[position] = find(position) == position ? count++ : *regions[find(position)];
  }
  return regions;
}

}  // namespace spanlight::ui
