// The size of a card, and where its words lie. Whoever draws it says how wide a text is.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ui/logic/graph/card.h"
#include "ui/logic/layout/layout.h"

namespace spanlight::ui {

struct Size {
  int width = 0;
  int height = 0;
};

struct Rect {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  double width() const { return right - left; }
  double height() const { return bottom - top; }
  bool contains(Point point) const {
    return left <= point.x && point.x <= right && top <= point.y && point.y <= bottom;
  }
  Rect moved(Point by) const { return {left + by.x, top + by.y, right + by.x, bottom + by.y}; }
};

/// Of 13, 11 and 10 pixels.
enum class Font : uint8_t { Title, Caption, Small };
using TextWidth = std::function<double(Font, const std::string&)>;

inline constexpr double kLeftInset = 13;
inline constexpr double kRightInset = 9;
inline constexpr double kWordGap = 7;
inline constexpr double kChevronWidth = 14;
/// At each side of the text of a chip, a badge or a listed op.
inline constexpr double kChipPadding = 5;
inline constexpr double kChipGap = 3;
inline constexpr double kChipHeight = 15;
/// The title's line, with the room above and below it.
inline constexpr int kTitleHeight = 24;

/// From the card's top left corner. A card may be drawn wider, which moves nothing but its title's line.
struct CardGeometry {
  Size size;
  /// What a major card has below its title, and the letters of views. Other cards have it all in one line.
  Rect caption;
  std::vector<Rect> ops;
  std::vector<Rect> chips;
};

/// Leaves room for a time, so that a profile moves nothing.
CardGeometry geometry_of(const Card& card, bool has_chevron, const TextWidth& width_of);

}  // namespace spanlight::ui
