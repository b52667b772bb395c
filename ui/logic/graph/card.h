// The words on an item of the graph.
#pragma once

#include <string>
#include <vector>

#include "ui/logic/graph/box_tree.h"

namespace spanlight::ui {

/// A constant inside its reader.
struct Chip {
  /// Null for the chip that counts those left out.
  const Node* node = nullptr;
  std::string text;
};

struct Card {
  /// The op, or the layer's name.
  std::string title;
  /// Beside the title: a layer's class, a window's size, a copy's bytes.
  std::string note;
  /// Below it: the layers that an op came from, or what a box holds.
  std::string caption;
  /// Device and backend.
  std::string placement;
  std::vector<Chip> chips;
  /// `×12`, for blocks that repeat.
  std::string repeats;
  /// Empty where it goes without saying.
  std::string precision;
};

Card card_of(const BoxTree& tree, ItemId id, SpanNaming naming);
/// The shape that a value's edges carry.
std::string edge_label(const StageIndex& stage, Value value);

}  // namespace spanlight::ui
