#include "ui/report/page_levels.h"

#include "ui/logic/graph/opening.h"

namespace spanlight::ui {
namespace {

/// Each has its details, so that a page with so many takes some 15 MB.
constexpr size_t kMostItemsOfLevel = 30'000;

/// With those of the closed boxes in sight that `may_open`.
template <typename MayOpen>
OpenBoxes one_level_deeper(const BoxTree& tree, const OpenBoxes& open, const MayOpen& may_open) {
  OpenBoxes deeper = open;
  for (ItemId id = 1; id < tree.items().size(); id = tree.is_open(id, open) ? id + 1 : tree[id].end) {
    if (tree[id].can_close() && may_open(tree[id])) deeper.insert(tree[id].key);
  }
  return deeper;
}

size_t items_in_sight(const BoxTree& tree, const OpenBoxes& open) {
  size_t count = 0;
  for (ItemId id = 1; id < tree.items().size(); ++count)
    id = tree.is_open(id, open) || tree[id].lists_ops() ? id + 1 : tree[id].end;
  return count;
}

}  // namespace

/// The levels lead to the first view, go on through the layers, and open the fused kernels and lists last.
PageLevels arrange_levels(const std::shared_ptr<const BoxTree>& tree,
                          const std::optional<std::vector<std::string>>& open_scopes, Measures& measures) {
  PageLevels levels{.opens_at = std::vector<std::optional<size_t>>(tree->items().size()),
                    .is_shown = std::vector<bool>(tree->items().size())};
  std::vector<OpenBoxes> steps{{}};
  const auto go_deeper = [&](const auto& may_open) {
    while (!levels.is_cut_short) {
      OpenBoxes deeper = one_level_deeper(*tree, steps.back(), may_open);
      if (deeper.size() == steps.back().size()) return;
      levels.is_cut_short = items_in_sight(*tree, deeper) > kMostItemsOfLevel;
      if (!levels.is_cut_short) steps.push_back(std::move(deeper));
    }
  };
  const OpenBoxes at_first = open_scopes ? boxes_named(*tree, *open_scopes) : initially_open(*tree);
  go_deeper([&](const Item& box) { return at_first.contains(box.key); });
  levels.first = steps.size() - 1;
  go_deeper([](const Item& box) { return !box.lists_ops() && box.kind() != ItemKind::List; });
  go_deeper([](const Item& /*box*/) { return true; });

  LayeredEngine engine;
  for (const OpenBoxes& open : steps) {
    for (const PlacedItem& item : levels.scenes.emplace_back(arrange(tree, open, measures, engine)).items) {
      levels.is_shown[item.id] = true;
      if (item.is_open && !levels.opens_at[item.id]) levels.opens_at[item.id] = levels.scenes.size() - 1;
    }
  }
  return levels;
}

}  // namespace spanlight::ui
