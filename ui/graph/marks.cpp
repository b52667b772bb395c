#include "ui/graph/marks.h"

namespace spanlight::ui {

Marks::Marks(const BoxTree& tree, const Selection& selection, ColourBy colour_by, const Timings* timings)
    : items(tree.items().size()), coverage(tree.model().origins, selection), colouring(colour_by) {
  if (const Stage::Entry* entry = selection.focused_in(tree.stage())) focus = entry->node;
  std::unordered_map<NodeId, double> times;
  if (timings != nullptr) times = timings->by_node(tree.stage());
  for (auto id = static_cast<ItemId>(items.size() - 1); id != kRootItem; --id) {
    ItemMarks& marks = items[id];
    if (tree[id].kind() == ItemKind::Node) {
      const Node& node = *tree[id].entry->node;
      marks.highlighted = coverage.covers(node) ? 1 : 0;
      if (const auto time = times.find(node.id); time != times.end()) marks.milliseconds = time->second;
      if (is_op(node) && !by_time()) {
        const Category category = category_of(tree.stage(), node, colour_by);
        marks.hues.at(static_cast<size_t>(category.hue)) = 1;
        legend.emplace(category.name, category.hue);
      }
    }
    ItemMarks& box = items[tree[id].parent];
    // A copy's time is no layer's.
    if (tree[id].is_box() || tree[id].tally.copies == 0) box.milliseconds += marks.milliseconds;
    box.highlighted += marks.highlighted;
    for (size_t hue = 0; hue < kHueCount; ++hue) box.hues.at(hue) += marks.hues.at(hue);
  }
}

}  // namespace spanlight::ui
