// Where everything in the graph is drawn, given which boxes are open.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "ui/logic/graph/annexes.h"
#include "ui/logic/graph/box_tree.h"
#include "ui/logic/layout/layout.h"

namespace spanlight::ui {

/// The band at the top of an open box.
inline constexpr int kHeaderHeight = 24;
inline constexpr int kOffloadLabelHeight = 8;
/// How far the further sheets of a closed stack reach below its card.
inline constexpr int kStackDepth = 8;

/// The wires and annexes between the children of one open box, as stretches of the scene's.
struct Contents {
  uint32_t first_wire = 0;
  uint32_t wire_count = 0;
  uint32_t first_annex = 0;
  uint32_t annex_count = 0;
};

struct PlacedItem {
  ItemId id = 0;
  Rect rect;
  bool is_open = false;
  /// Whether it is an op that a closed card lists. It follows that card among the scene's items.
  bool is_listed = false;
  /// The number of open boxes around it, outlines aside.
  int depth = 0;
  /// One past the last item within it.
  size_t end = 0;
  Contents contents;
};

/// A Flow as it is drawn.
struct PlacedWire {
  Value value;
  /// Whether it carries more values than that one.
  bool is_bundle = false;
  Rect bounds;
  std::vector<Curve> curves;
  /// Where it reaches a card, and where it enters an open box.
  std::vector<Point> arrows;
  std::vector<Point> ports;
  /// Its shape, if that is written here.
  std::string label;
  Rect label_rect;
};

struct Scene {
  std::shared_ptr<const BoxTree> tree;
  Size size;
  /// Boxes come before what they hold. The root is left out.
  std::vector<PlacedItem> items;
  std::vector<PlacedWire> wires;
  std::vector<Annex> annexes;
  Contents root;
  std::unordered_map<ItemId, size_t> positions;

  /// The item, or the closed box that hides it. Null for the root.
  const PlacedItem* showing(ItemId id) const;
  /// Likewise, but for a listed op it is the card that lists it. Not for the root.
  const PlacedItem& card_showing(ItemId id) const;
  /// The innermost item there.
  const PlacedItem* item_at(Point point) const;
  const Annex* tag_at(Point point) const;
  std::span<const PlacedWire> wires_in(const Contents& box) const {
    return std::span(wires).subspan(box.first_wire, box.wire_count);
  }
  std::span<const Annex> annexes_in(const Contents& box) const {
    return std::span(annexes).subspan(box.first_annex, box.annex_count);
  }
};

/// Lays out each open box on its own, innermost first, with its children as blocks.
Scene arrange(std::shared_ptr<const BoxTree> tree, const OpenBoxes& open, Measures& measures,
              LayoutEngine& engine);

}  // namespace spanlight::ui
