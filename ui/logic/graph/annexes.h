// What stands beside a card: the tags of the values that it reads and gives, and the shape that views leave.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ui/logic/graph/measures.h"
#include "ui/logic/graph/wiring.h"

namespace spanlight::ui {

/// The point of a tag.
inline constexpr double kTagTip = 5;

struct Annex {
  enum class Kind : uint8_t { ReadTag, GivenTag, Label };

  Kind kind = Kind::Label;
  Value value;
  std::string text;
  Rect rect;
};

/// From the card's top left corner. What it reads is on its left, and the rest on its right.
std::vector<Annex> annexes_of(const BoxTree& tree, ItemId card, Size size, const Tags& tags,
                              Measures& measures);

}  // namespace spanlight::ui
