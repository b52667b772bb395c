// The words on an item of the graph.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ui/logic/graph/box_tree.h"

namespace spanlight::ui {

/// A card's size follows its importance.
enum class CardForm : uint8_t {
  /// An input or output, or a list of them.
  Terminal,
  /// A row of letters on an edge.
  Views,
  /// One line, for an op that does little.
  Minor,
  /// A line that says whose it is, above what it does: a product, a fused kernel or a layer.
  Major,
};

/// A constant inside its reader, or a part of a stack's block.
struct Chip {
  /// The constant, if it is one.
  const Node* node = nullptr;
  std::string text;
};

/// An op that a card names below its title.
struct ListedOp {
  ItemId id = 0;
  std::string text;
};

struct Card {
  CardForm form = CardForm::Major;
  /// The layer's name or, for a minor op and one that has no layer of its own, the op.
  std::string title;
  /// Beside the title: a layer's class, a window's stride, a copy's bytes.
  std::string note;
  /// The layers that an op came from, or what a box holds.
  std::string caption;
  std::vector<ListedOp> ops;
  std::vector<Chip> chips;
  /// `×12`, for blocks that repeat or the members of a list.
  std::string repeats;
  /// Device and backend, and precision. Each is empty where it goes without saying.
  std::string placement;
  std::string precision;
};

CardForm form_of(const BoxTree& tree, ItemId id);
Card card_of(const BoxTree& tree, ItemId id, SpanNaming naming);
/// The shape that a wire carries: `1×8×64`, or for a bundle `30 of 1×8×64`.
std::string edge_label(const StageIndex& stage, const std::vector<Value>& values);

}  // namespace spanlight::ui
