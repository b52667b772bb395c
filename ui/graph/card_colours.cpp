// The parts of CardPainter that choose colours.
#include <algorithm>
#include <numeric>

#include "ui/graph/card_painter.h"

namespace spanlight::ui {

/// An op is lit when it is highlighted, and a box when all its ops are.
bool CardPainter::is_lit(ItemId id) const {
  const int highlighted = picture_.marks.highlighted[id];
  return highlighted > 0 && highlighted >= (*picture_.scene.tree)[id].tally.ops;
}

bool CardPainter::touches_focus(Value value) const {
  const Node* focus = picture_.marks.focus;
  return focus != nullptr && (value.node == focus->id || std::ranges::count(focus->inputs, value) > 0);
}

/// The colours of a card's stripe, with their shares of it.
std::vector<std::pair<QColor, double>> CardPainter::colours_of(ItemId id) const {
  const ItemMarks& marks = picture_.marks.items[id];
  if (picture_.marks.by_time()) {
    const Item& item = (*picture_.scene.tree)[id];
    const double slowest = item.is_box() && !item.lists_ops() ? picture_.slowest.box : picture_.slowest.op;
    const double time = picture_.marks.heat_ms(id);
    return {{time > 0 ? theme_.heat(time / slowest) : theme_.border, 1}};
  }
  // One op that diverges must not be lost among a box's thousand.
  if (picture_.marks.by_error()) {
    const Grade grade = grade_of(marks.comparison);
    return {{grade == Grade::Unchecked ? theme_.border : theme_.colour(category_of(grade).hue), 1}};
  }
  if (const Overlay* overlay = picture_.marks.overlay.get()) {
    if (marks.overlay_mark == nullptr) return {{theme_.border, 1}};
    return {{theme_.colour(overlay->categories[marks.overlay_mark->category].hue), 1}};
  }
  // By count, a product's bias and activation would outweigh it.
  const BoxTree& tree = *picture_.scene.tree;
  if (tree[id].lists_ops() && picture_.marks.colouring == ColourBy::OpClass) {
    return colours_of(
        std::ranges::max(tree.nodes_within(id), {}, [&](ItemId op) { return tree[op].tally.flops; }));
  }
  std::vector<std::pair<QColor, double>> colours;
  const double total = std::accumulate(marks.hues.begin(), marks.hues.end(), 0.0);
  for (size_t hue = 0; hue < kHueCount; ++hue) {
    if (marks.hues.at(hue) > 0)
      colours.emplace_back(theme_.hues.at(hue), static_cast<double>(marks.hues.at(hue)) / total);
  }
  return colours;
}

QColor CardPainter::chief_colour(ItemId id) const {
  const auto colours = colours_of(id);
  return colours.empty() ? theme_.wire
                         : std::ranges::max(colours, {}, &std::pair<QColor, double>::second).first;
}

QColor CardPainter::box_fill(const PlacedItem& box) const {
  const QColor fill = mix(theme_.canvas, theme_.wire, box.depth % 2 == 0 ? 0.09 : 0.02);
  return is_lit(box.id) ? mix(fill, theme_.accent, 0.04) : fill;
}

QColor CardPainter::patch_colour(const PlacedItem& placed, bool as_background) const {
  if (as_background) {
    if (item_of(placed).kind() == ItemKind::Offload) return mix(theme_.canvas, offload_colour(placed), 0.3);
    return mix(theme_.canvas, theme_.wire, std::min(0.1 * (placed.depth + 1), 0.3));
  }
  return mix(chief_colour(placed.id), theme_.canvas, 0.3);
}

QColor CardPainter::offload_colour(const PlacedItem& outline) const {
  return theme_.colour(picture_.marks.placement_hues.of_backend(item_of(outline).entry->node->backend));
}

QColor CardPainter::placement_colour(const Item& item) const {
  if (item.tally.places.empty()) return theme_.text;
  if (item.tally.places.size() > 1) return theme_.wire;
  const Place& place = *item.tally.places.begin();
  return theme_.colour(picture_.marks.placement_hues.of(place.device, place.backend));
}

}  // namespace spanlight::ui
