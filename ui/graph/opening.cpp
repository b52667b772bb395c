#include "ui/graph/opening.h"

#include <algorithm>

namespace spanlight::ui {
namespace {

constexpr size_t kComfortableCards = 20;
constexpr size_t kBareCards = 4;
constexpr size_t kHairball = 400;
constexpr size_t kFewItems = 8;

/// The nodes and closed boxes that are seen within `id`.
std::vector<ItemId> cards_within(const BoxTree& tree, ItemId id, const OpenBoxes& open) {
  std::vector<ItemId> cards;
  for (ItemId inner = id + 1; inner < tree[id].end;) {
    if (tree.is_open(inner, open)) {
      ++inner;
    } else {
      cards.push_back(inner);
      inner = tree[inner].end;
    }
  }
  return cards;
}

/// A few cards do, and so does a long list of layers. A tangle of many ops does not.
bool reads_well(const BoxTree& tree, ItemId box) {
  const std::vector<ItemId> cards = cards_within(tree, box, {});
  const auto layers = std::ranges::count_if(cards, [&](ItemId card) { return tree[card].is_box(); });
  return cards.size() <= kComfortableCards || 2 * layers > std::ssize(cards);
}

void open_down_to(const BoxTree& tree, ItemId id, OpenBoxes& open) {
  for (; id != kRootItem; id = tree[id].parent) {
    if (tree[id].can_close()) open.insert(tree[id].key);
  }
}

}  // namespace

OpenBoxes initially_open(const BoxTree& tree) {
  OpenBoxes open;
  while (true) {
    OpenBoxes level = open;
    OpenBoxes dominant = open;
    const std::vector<ItemId> cards = cards_within(tree, kRootItem, open);
    for (const ItemId card : cards) {
      if (!tree[card].is_box()) continue;
      level.insert(tree[card].key);
      const bool holds_most = 2 * tree[card].tally.ops > tree[kRootItem].tally.ops;
      if (holds_most && (cards.size() <= kBareCards || reads_well(tree, card)))
        dominant.insert(tree[card].key);
    }
    if (level != open && cards_within(tree, kRootItem, level).size() <= kComfortableCards) {
      open = std::move(level);
    } else if (dominant != open && cards_within(tree, kRootItem, dominant).size() <= kHairball) {
      open = std::move(dominant);
    } else {
      return open;
    }
  }
}

std::vector<ItemId> items_to_reveal(const BoxTree& tree, const Selection& selection,
                                    const Coverage& coverage) {
  if (const Stage::Entry* focus = selection.focused_in(tree.stage())) {
    if (const auto item = tree.find(focus->node->id)) return {*item};
  }
  std::vector<ItemId> at_home;
  std::vector<ItemId> elsewhere;
  const auto is_covered = [&](const Node* node) { return coverage.covers(*node); };
  for (ItemId id = 0; id < tree.items().size(); ++id) {
    if (tree[id].kind() != ItemKind::Node) continue;
    const Node* node = tree[id].entry->node;
    if (coverage.covers(node->home()) && !node->is("device_copy")) {
      at_home.push_back(id);
    } else if (is_covered(node) || std::ranges::any_of(tree.constants(id), is_covered)) {
      elsewhere.push_back(id);
    }
  }
  return at_home.empty() ? elsewhere : at_home;
}

OpenBoxes boxes_revealing(const BoxTree& tree, const std::vector<ItemId>& items) {
  OpenBoxes open;
  if (items.size() > kFewItems) {
    // Items are in the tree's order, so the box of the first and the last holds them all.
    open_down_to(tree, tree.common_box(items.front(), items.back()), open);
  } else {
    for (const ItemId item : items) open_down_to(tree, item, open);
  }
  return open;
}

Selection selection_of(const BoxTree& tree, ItemId id) {
  const Item& item = tree[id];
  if (item.kind() == ItemKind::Call) return Selection::of(CallId{item.key.id});
  if (item.kind() == ItemKind::Container) return Selection::of(item.scope);
  Selection selection = Selection::of(tree.stage(), *item.entry->node);
  const auto add_spans = [&](const Node& node) {
    selection.spans.insert(selection.spans.end(), node.spans.begin(), node.spans.end());
  };
  if (item.kind() == ItemKind::Kernel) {
    for (const NodeId member : item.entry->group->nodes) add_spans((*item.entry->graph)[member]);
  }
  if (item.kind() == ItemKind::Offload) {
    selection.focus.reset();
    for (const NodePtr& member : item.entry->graph->nodes()) {
      if (member->offload && member->offload->region == item.entry->node->offload->region) add_spans(*member);
    }
  }
  if (item.kind() == ItemKind::Region) {
    for (const Node* member : item.entry->node->regions[item.key.detail]->all_nodes()) add_spans(*member);
  }
  std::ranges::sort(selection.spans);
  selection.spans.erase(std::ranges::unique(selection.spans).begin(), selection.spans.end());
  return selection;
}

}  // namespace spanlight::ui
