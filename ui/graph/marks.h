// What is painted onto the items of a graph without moving them: colour, time and highlight.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ui/graph/box_tree.h"
#include "ui/state/colouring.h"

namespace spanlight::ui {

/// A box has the sums of what it holds.
struct ItemMarks {
  /// Ops of each hue.
  std::array<int, kHueCount> hues{};
  double milliseconds = 0;
  int highlighted = 0;
};

struct Marks {
  /// By ItemId.
  std::vector<ItemMarks> items;
  /// The categories that occur, by name.
  std::map<std::string, Hue> legend;
  Coverage coverage;
  const Node* focus = nullptr;
  ColourBy colouring = ColourBy::OpClass;

  Marks() = default;
  /// `timings` may be null.
  Marks(const BoxTree& tree, const Selection& selection, ColourBy colour_by, const Timings* timings);
  bool by_time() const { return colouring == ColourBy::Time; }
};

}  // namespace spanlight::ui
