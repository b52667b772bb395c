// How values get from card to card, given which boxes are open: along wires, or by name.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ui/logic/graph/box_tree.h"

namespace spanlight::ui {

/// The part of a wire that lies in one box, between that box's children.
struct Flow {
  /// Values that all take the same way share one wire. The first names it.
  std::vector<Value> values;
  /// Absent where it enters from outside.
  std::optional<ItemId> source;
  /// An op that reads the value twice is listed twice.
  std::vector<ItemId> targets;
  bool leaves = false;
};

/// One end of a value that has no wire.
struct Tag {
  Value value;
  std::string name;
};

struct Tags {
  std::vector<Tag> read;
  std::vector<Tag> given;
};

/// A value gets tags in place of a wire where it goes far, or to many, or to one block after another, or is
/// one of many in a list of inputs or outputs. An input or output is its own tag.
class Wiring {
 public:
  Wiring(const BoxTree& tree, const OpenBoxes& open);

  /// Within an open box.
  const std::vector<Flow>& flows(ItemId box) const;
  const Tags& tags(ItemId card) const;

 private:
  class Builder;

  std::unordered_map<ItemId, std::vector<Flow>> flows_;
  std::unordered_map<ItemId, Tags> tags_;
};

}  // namespace spanlight::ui
