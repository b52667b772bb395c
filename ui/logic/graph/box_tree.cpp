#include "ui/logic/graph/box_tree.h"

#include <algorithm>
#include <tuple>

#include "core/support/text.h"
#include "ui/logic/graph/chains.h"

namespace spanlight::ui {

BoxTree::BoxTree(std::shared_ptr<const ModelInfo> model, std::shared_ptr<const StageIndex> stage)
    : model_(std::move(model)),
      stage_(std::move(stage)),
      repeats_(model_->origins),
      constant_names_(model_->origins, *stage_),
      regions_(offloaded_regions(*stage_)),
      items_(nest_items(*model_, *stage_, repeats_, regions_)),
      by_entry_(stage_->entries().size(), kRootItem) {
  for (const Item& item : items_) is_shared_.push_back(item.is_shared);
  for (ItemId id = 0; id < items_.size(); ++id) {
    if (items_[id].kind() == ItemKind::Node) {
      by_entry_[stage_->position(*items_[id].entry)] = id;
    } else {
      by_key_.emplace(items_[id].key, id);
    }
  }
  find_edges();
  count_ops_elsewhere();
}

void BoxTree::find_edges() {
  const auto add = [this](Value value, std::optional<ItemId> target) {
    if (const std::optional<ItemId> source = find(value.node); source && target)
      edges_.push_back({value, *source, *target});
  };
  visit_edges(stage_->graph(), [&](Value value, NodeId reader) { add(value, find(reader)); });
  const std::vector<Value>& outputs = stage_->graph().outputs();
  for (uint32_t index = 0; index < outputs.size(); ++index)
    add(outputs[index], find({ItemKind::Output, index}));
  std::ranges::sort(edges_, {},
                    [](const Edge& edge) { return std::tuple(edge.source, edge.value.index, edge.target); });
}

/// The scope tree counts for a layer every op that has a span in it, and so must its card.
void BoxTree::count_ops_elsewhere() {
  Chains chains(model_->origins);
  const auto box_of = [&](SpanId span) {
    const Chain& chain = chains.of(model_->origins[span]);
    for (auto key = chain.rbegin(); key != chain.rend(); ++key) {
      // The turns of a loop share their spans, so a span cannot tell which of their boxes is meant.
      if (by_key_.contains({key->kind, key->id, key->detail, 0, 1})) break;
      if (const std::optional<ItemId> box = find(*key)) return *box;
    }
    return kRootItem;
  };
  std::vector<ItemId> last_counted(items_.size(), kRootItem);
  for (ItemId id = 1; id < items_.size(); ++id) {
    const Item& op = items_[id];
    if (op.kind() != ItemKind::Node || !op.entry->is_op) continue;
    if (op.entry->node->spans.size() == 1 && !op.entry->is_copy && !op.is_shared) continue;
    for (const SpanId span : op.entry->node->spans) {
      for (ItemId box = box_of(span); !holds(box, id) && last_counted[box] != id; box = items_[box].parent) {
        last_counted[box] = id;
        ++items_[box].ops_elsewhere;
      }
    }
    if (!op.is_shared) continue;
    const ItemId home = shared_ops_.emplace_back(id, box_of(op.entry->home)).second;
    for (ItemId box = home; !holds(box, id); box = items_[box].parent)
      items_[box].tally.flops += op.tally.flops;
  }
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

bool BoxTree::is_fused_elsewhere(ItemId id) const {
  const Item& item = items_[id];
  return item.kind() == ItemKind::Node && item.entry->group != nullptr &&
         item.entry->group->nodes.size() > 1 && !items_[item.parent].is_fused;
}

ItemId BoxTree::common_box(ItemId left, ItemId right) const {
  while (!items_[left].is_box() || !holds(left, right)) left = items_[left].parent;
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

std::optional<ItemId> BoxTree::block_around(ItemId id) const {
  while (id != kRootItem && !items_[id].is_block) id = items_[id].parent;
  return id == kRootItem ? std::nullopt : std::optional(id);
}

std::vector<ItemId> BoxTree::nodes_within(ItemId id) const {
  std::vector<ItemId> nodes;
  for (ItemId inner = id; inner < items_[id].end; ++inner) {
    if (items_[inner].kind() == ItemKind::Node) nodes.push_back(inner);
  }
  std::ranges::sort(nodes, {}, [this](ItemId node) { return stage_->position(*items_[node].entry); });
  return nodes;
}

std::string terminal_name(const ModelInfo& model, const StageIndex& stage, const ItemKey& key) {
  if (key.kind == ItemKind::Output) {
    const bool is_named = model.outputs.size() == stage.graph().outputs().size();
    return is_named ? model.outputs[key.id].name : cat("output ", key.id);
  }
  const Node& input = *stage.find(NodeId{key.id})->node;
  const Attribute* name = input.attributes.find("name");
  return name != nullptr ? name->text() : model.origins[input.home()].source;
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
