#include "ui/logic/graph/marks.h"

#include <algorithm>
#include <set>
#include <utility>

namespace spanlight::ui {
namespace {

/// A layer's answer is the scope tree's.
bool has_estimated_time(const BoxTree& tree, ItemId id, const Timings& timings) {
  const Item& item = tree[id];
  if (item.kind() == ItemKind::Node) return timings.is_estimate(tree.stage(), *item.entry);
  if (item.kind() == ItemKind::Call) return timings.estimates.by_call.at(item.key.id);
  if (item.kind() == ItemKind::Container) return timings.estimates.by_scope.at(item.key.id);
  if (item.kind() == ItemKind::Kernel && timings.kernel(*item.entry->group) != nullptr)
    return item.tally.ops < std::ssize(item.entry->group->nodes);
  std::set<SpanId> homes;
  for (const ItemId node : tree.nodes_within(id)) homes.insert(tree[node].entry->home);
  return timings.is_estimate({homes.begin(), homes.end()});
}

}  // namespace

Marks::Marks(const BoxTree& tree, const Selection& selection, ColourBy colour_by, const Timings* timings,
             const VerifyReport* verification, const PlacementHues& hues,
             std::shared_ptr<const Overlay> painted)
    : items(tree.items().size()),
      parents(items.size()),
      colouring(colour_by),
      placement_hues(hues),
      overlay(std::move(painted)) {
  const StageIndex& stage = tree.stage();
  std::unordered_map<NodeId, double> times;
  if (timings != nullptr) times = timings->by_node(stage);
  std::vector<const Comparison*> comparisons(stage.entries().size());
  if (by_error() && verification != nullptr) comparisons = comparisons_by_entry(*verification, stage);
  std::vector<const OverlayMark*> overlay_marks;
  if (overlay) overlay_marks = marks_by_entry(*overlay, stage);
  for (auto id = static_cast<ItemId>(items.size() - 1); id != kRootItem; --id) {
    ItemMarks& marks = items[id];
    if (tree[id].kind() == ItemKind::Node && tree[id].entry->is_op) {
      const Node& node = *tree[id].entry->node;
      if (const auto time = times.find(node.id); time != times.end()) marks.milliseconds = time->second;
      slowest_op = std::max(slowest_op, marks.milliseconds);
      marks.comparison = comparisons[stage.position(*tree[id].entry)];
      Category category;
      if (overlay) {
        marks.overlay_mark = overlay_marks[stage.position(*tree[id].entry)];
        if (marks.overlay_mark != nullptr) category = overlay->categories[marks.overlay_mark->category];
      } else if (!by_time()) {
        category = by_error() ? category_of(grade_of(marks.comparison))
                              : category_of(stage, *tree[id].entry, colour_by, hues);
      }
      if (!category.name.empty()) {
        // By count, the float ops that scale its result would outweigh every integer product.
        marks.hues.at(static_cast<size_t>(category.hue)) =
            colour_by == ColourBy::Precision ? std::max<int64_t>(tree[id].tally.flops, 1) : 1;
        legend.try_emplace(category.name, category.hue);
      }
    }
    if (marks.milliseconds > 0) marks.is_estimate = has_estimated_time(tree, id, *timings);
    parents[id] = tree[id].parent;
    ItemMarks& box = items[parents[id]];
    // A copy's time is no layer's.
    if (tree[id].is_box() || tree[id].tally.copies == 0) box.milliseconds += marks.milliseconds;
    box.comparison = worse(box.comparison, marks.comparison);
    box.overlay_mark = higher(box.overlay_mark, marks.overlay_mark);
    for (size_t hue = 0; hue < kHueCount; ++hue) box.hues.at(hue) += marks.hues.at(hue);
  }
  // A shared op's time counts for its home, as it does in the scope tree.
  for (const auto& [op, home] : tree.shared_ops()) {
    for (ItemId box = home; !tree.holds(box, op); box = tree[box].parent)
      items[box].milliseconds += items[op].milliseconds;
  }
  select(tree, selection, Coverage(tree.model().origins, selection));
}

void Marks::select(const BoxTree& tree, const Selection& selection, Coverage covered) {
  highlighted.assign(items.size(), 0);
  coverage = std::move(covered);
  const StageIndex::Entry* focused = selection.focused_in(tree.stage());
  focus = focused != nullptr ? focused->node : nullptr;
  for (const StageIndex::Entry* entry : coverage.entries_in(tree.stage())) {
    if (const std::optional<ItemId> item = tree.find(*entry)) ++highlighted[*item];
  }
  for (auto id = static_cast<ItemId>(items.size() - 1); id != kRootItem; --id)
    highlighted[parents[id]] += highlighted[id];
}

}  // namespace spanlight::ui
