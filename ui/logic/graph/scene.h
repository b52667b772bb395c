// Where everything in the graph is drawn, given which boxes are open.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ui/logic/graph/box_tree.h"
#include "ui/logic/layout/layout.h"

namespace spanlight::ui {

/// The band at the top of an open box.
inline constexpr int kHeaderHeight = 26;
inline constexpr int kOffloadLabelHeight = 8;

struct Size {
  int width = 0;
  int height = 0;
};

struct Rect {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
};

struct PlacedItem {
  ItemId id = 0;
  Rect rect;
  bool is_open = false;
  /// The number of open boxes around it, outlines aside.
  int depth = 0;
  /// One past the last item within it, and the wires between its children.
  size_t end = 0;
  size_t first_wire = 0;
  size_t wire_count = 0;
};

/// A Flow as it is drawn.
struct PlacedWire {
  Value value;
  Rect bounds;
  std::vector<Curve> curves;
  /// Where it reaches a card, and where it enters an open box.
  std::vector<Point> arrows;
  std::vector<Point> ports;
  /// Where its shape is written, if here: beside this point, on the side that the wire does not bend to.
  std::optional<Point> label;
  bool label_on_left = false;
};

struct Scene {
  std::shared_ptr<const BoxTree> tree;
  Size size;
  /// Boxes come before what they hold. The root is left out.
  std::vector<PlacedItem> items;
  /// The root's come first.
  std::vector<PlacedWire> wires;
  std::unordered_map<ItemId, size_t> positions;

  /// The item, or the closed box that hides it. Null for the root.
  const PlacedItem* showing(ItemId id) const;
  /// The innermost item there.
  const PlacedItem* item_at(Point point) const;
};

/// The size of an item as a card. An open box is at least as wide.
using MeasureCard = std::function<Size(ItemId)>;

/// Lays out each open box on its own, innermost first, with its children as blocks.
Scene arrange(std::shared_ptr<const BoxTree> tree, const OpenBoxes& open, const MeasureCard& measure,
              LayoutEngine& engine);

}  // namespace spanlight::ui
