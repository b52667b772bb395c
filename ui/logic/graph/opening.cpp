#include "ui/logic/graph/opening.h"

#include <algorithm>
#include <limits>
#include <unordered_set>

#include "core/support/text.h"
#include "ui/logic/precisions.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

constexpr size_t kComfortableCards = 20;
constexpr size_t kBareCards = 4;
constexpr size_t kMostCards = 400;
constexpr size_t kFewItems = 8;

/// The nodes and closed boxes that are seen within `id`.
std::vector<ItemId> cards_within(const BoxTree& tree, ItemId id, const OpenBoxes& open) {
  std::vector<ItemId> cards;
  for (ItemId inner = id + 1; inner < tree[id].end;) {
    if (tree.is_open(inner, open)) {
      ++inner;
    } else {
      if (tree[inner].kind() != ItemKind::Views) cards.push_back(inner);
      inner = tree[inner].end;
    }
  }
  return cards;
}

/// A box reads well when open if it has few cards, or is a long list of layers. A tangle of many ops does
/// not.
bool reads_well(const BoxTree& tree, ItemId box) {
  const std::vector<ItemId> cards = cards_within(tree, box, {});
  const auto layers =
      std::ranges::count_if(cards, [&](ItemId card) { return tree[card].is_box() && !tree[card].is_fused; });
  return cards.size() <= kComfortableCards || 2 * layers > std::ssize(cards);
}

/// A stack stays one card, unless rules have made its blocks differ.
bool may_open_at_first(const BoxTree& tree, ItemId id) {
  const Item& item = tree[id];
  if (!item.can_close() || item.lists_ops() || item.kind() == ItemKind::List) return false;
  if (item.blocks == 0) return true;
  const Tally& first = tree[item.children.front()].tally;
  return std::ranges::any_of(item.children, [&](ItemId child) {
    const Tally& other = tree[child].tally;
    return other.copies != first.copies || placement_text(other) != placement_text(first) ||
           precision_text(other) != precision_text(first);
  });
}

/// Opens `id` and the boxes around it, except for those that list their ops and lie in a kernel's own card or
/// below `deepest`. Those show their ops as they are.
void open_down_to(const BoxTree& tree, ItemId id, ItemId deepest, OpenBoxes& open) {
  std::vector<ItemId> way;
  for (; id != kRootItem; id = tree[id].parent) way.push_back(id);
  for (auto box = way.rbegin(); box != way.rend(); ++box) {
    const Item& item = tree[*box];
    if (item.lists_ops() && (item.kind() == ItemKind::Kernel || !tree.holds(*box, deepest))) return;
    if (item.can_close()) open.insert(item.key);
  }
}

/// Whether a closed stack, kernel or list hides it.
bool is_in_closed_grouping(const BoxTree& tree, ItemId id, const OpenBoxes& open) {
  for (id = tree[id].parent; id != kRootItem; id = tree[id].parent) {
    if (tree[id].is_grouping() && !open.contains(tree[id].key)) return true;
  }
  return false;
}

std::string name_of(const BoxTree& tree, const Item& box) {
  const Origins& origins = tree.model().origins;
  if (box.kind() == ItemKind::Control) return origins[box.entry->home].source;
  if (box.kind() == ItemKind::Kernel) return origins[box.entry->home].source + "/kernel";
  if (box.kind() == ItemKind::Stack) return origins[origins[CallId{box.key.id}].scope].path + "/stack";
  if (box.kind() == ItemKind::List)
    return terminal_name(tree.model(), tree.stage(), tree[box.children.front()].key) + "/list";
  if (box.kind() == ItemKind::Region) return cat(origins[box.entry->home].source, '/', box.key.detail + 1);
  const Scope& scope = origins[box.scope];
  const bool is_one_of_several = box.kind() == ItemKind::Call && scope.calls.size() > 1;
  return is_one_of_several ? cat(scope.path, '#', origins[CallId{box.key.id}].index + 1) : scope.path;
}

}  // namespace

OpenBoxes open_to_depth(const BoxTree& tree, int depth) {
  OpenBoxes open;
  std::vector<int> levels(tree.items().size());
  for (ItemId id = 1; id < levels.size(); ++id) {
    const int around = levels[tree[id].parent];
    levels[id] = around + (tree[id].can_close() && !tree[id].is_grouping() ? 1 : 0);
    if (tree[id].can_close() && around < depth) open.insert(tree[id].key);
  }
  return open;
}

OpenBoxes opened_further(const BoxTree& tree, OpenBoxes open) {
  const size_t before = open.size();
  for (const Item& item : tree.items()) {
    const bool is_layer = item.can_close() && !item.lists_ops() && item.kind() != ItemKind::List;
    if (is_layer && &item != &tree[kRootItem]) open.insert(item.key);
  }
  if (open.size() > before) return open;
  open.merge(open_to_depth(tree, std::numeric_limits<int>::max()));
  return open;
}

std::vector<std::string> names_of(const BoxTree& tree, const OpenBoxes& open) {
  std::set<std::string> names;
  for (const ItemKey& key : open) {
    const std::optional<ItemId> id = tree.find(key);
    if (id && *id != kRootItem && tree[*id].can_close() && !is_in_closed_grouping(tree, *id, open))
      names.insert(name_of(tree, tree[*id]));
  }
  return {names.begin(), names.end()};
}

OpenBoxes boxes_named(const BoxTree& tree, const std::vector<std::string>& names) {
  const std::unordered_set<std::string> wanted(names.begin(), names.end());
  OpenBoxes open;
  for (ItemId id = 1; id < tree.items().size(); ++id) {
    const Item& item = tree[id];
    if (!item.can_close()) continue;
    const bool by_path =
        item.kind() == ItemKind::Call && wanted.contains(tree.model().origins[item.scope].path);
    if (!by_path && !wanted.contains(name_of(tree, item))) continue;
    open.insert(item.key);
    for (ItemId around = item.parent; around != kRootItem; around = tree[around].parent) {
      if (tree[around].is_grouping()) open.insert(tree[around].key);
    }
  }
  return open;
}

/// It opens boxes round by round. A round opens every closed box if the picture stays small. Failing that, it
/// opens the one box that holds most of the model's ops, as an encoder does, where that box reads well or the
/// picture would otherwise be nearly bare. It ends with the first round that can do neither.
OpenBoxes initially_open(const BoxTree& tree) {
  const auto cards_with = [&](const OpenBoxes& boxes) { return cards_within(tree, kRootItem, boxes).size(); };
  OpenBoxes open;
  while (true) {
    const std::vector<ItemId> cards = cards_within(tree, kRootItem, open);
    OpenBoxes next_level = open;
    std::optional<ItemId> dominant;
    for (const ItemId card : cards) {
      if (!may_open_at_first(tree, card)) continue;
      // A layer without layers of its own, such as a Conv1d, says all there is to say on its card.
      const bool is_leaf =
          tree[card].kind() == ItemKind::Call && tree.model().origins[tree[card].scope].children.empty();
      if (!is_leaf) next_level.insert(tree[card].key);
      if (2 * tree[card].tally.ops > tree[kRootItem].tally.ops) dominant = card;
    }
    if (next_level != open && cards_with(next_level) <= kComfortableCards) {
      open = std::move(next_level);
      continue;
    }
    if (!dominant) return open;
    OpenBoxes with_dominant = open;
    with_dominant.insert(tree[*dominant].key);
    const bool is_bare = cards.size() <= kBareCards;
    const bool is_worth_opening =
        reads_well(tree, *dominant) || (is_bare && cards_with(with_dominant) <= kMostCards);
    if (!is_worth_opening) return open;
    open = std::move(with_dominant);
  }
}

std::vector<ItemId> items_to_reveal(const BoxTree& tree, const Selection& selection,
                                    const Coverage& coverage) {
  const StageIndex& stage = tree.stage();
  const StageIndex::Entry* focus = selection.focused_in(stage);
  const std::vector<const StageIndex::Entry*> entries =
      focus != nullptr ? std::vector{focus} : coverage.entries_in(stage);
  // Marking puts the items in the tree's order sooner than sorting would.
  std::vector<char> is_chosen(tree.items().size());
  const auto choose = [&](const StageIndex::Entry& entry) {
    const std::optional<ItemId> item = tree.find(entry);
    if (item) is_chosen[*item] = 1;
    return item.has_value();
  };
  bool has_home = false;
  for (const StageIndex::Entry* entry : entries) {
    if (!coverage.covers(entry->home) || entry->is_copy) continue;
    const std::optional<ItemId> item = tree.find(*entry);
    if (item && !tree.is_shared(*item) && choose(*entry)) has_home = true;
  }
  for (size_t index = 0; !has_home && index < entries.size(); ++index) {
    if (choose(*entries[index])) continue;
    for (const uint32_t reader : stage.readers(*entries[index])) choose(stage.entries()[reader]);
  }
  std::vector<ItemId> items;
  items.reserve(entries.size());
  for (ItemId id = 0; id < is_chosen.size(); ++id) {
    if (is_chosen[id] != 0) items.push_back(id);
  }
  return items;
}

OpenBoxes boxes_revealing(const BoxTree& tree, const std::vector<ItemId>& items) {
  OpenBoxes open;
  if (items.empty()) return open;
  // Items are in the tree's order, so the box of the first and the last holds them all.
  const ItemId common = tree.common_box(items.front(), items.back());
  for (const ItemId item : items.size() > kFewItems ? std::vector{common} : items)
    open_down_to(tree, item, common, open);
  return open;
}

Selection selection_of(const BoxTree& tree, ItemId id) {
  const Item& item = tree[id];
  if (item.kind() == ItemKind::Call) return Selection::of(CallId{item.key.id});
  if (item.kind() == ItemKind::Container) return Selection::of(item.scope);
  if (item.kind() == ItemKind::Stack) {
    Selection blocks;
    for (ItemId inner = id + 1; inner < item.end;
         inner = tree[inner].is_block ? tree[inner].end : inner + 1) {
      if (tree[inner].is_block) blocks.calls.push_back({tree[inner].key.id});
    }
    return blocks;
  }
  Selection selection =
      item.kind() == ItemKind::List ? Selection() : Selection::of(tree.stage(), *item.entry->node);
  const auto add_spans = [&](const Node& node) {
    selection.spans.insert(selection.spans.end(), node.spans.begin(), node.spans.end());
  };
  if (item.kind() == ItemKind::Kernel) {
    for (const NodeId member : item.entry->group->nodes) add_spans((*item.entry->graph)[member]);
  }
  if (item.kind() == ItemKind::List || item.kind() == ItemKind::Views) {
    for (const ItemId member : item.children) add_spans(*tree[member].entry->node);
  }
  if (item.kind() == ItemKind::Offload) {
    selection.focus.reset();
    for (const StageIndex::Entry& member : tree.stage().entries()) {
      if (tree.region_of(member) == tree.region_of(*item.entry) &&
          member.node->backend == item.entry->node->backend)
        add_spans(*member.node);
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
