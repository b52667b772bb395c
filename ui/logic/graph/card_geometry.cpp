#include "ui/logic/graph/card_geometry.h"

#include <algorithm>
#include <cmath>

namespace spanlight::ui {
namespace {

constexpr double kTimeWidth = 58;
constexpr double kLinePitch = kChipHeight + 3;
constexpr double kBottomPadding = 4;
constexpr double kMarkWidth = 15;
constexpr double kMarkEnds = 2;
/// Widths come in steps, so that layers whose names differ in a digit share one layout.
constexpr int kWidthStep = 12;
constexpr double kLeastMajorWidth = 204;
constexpr double kLeastMinorWidth = 168;
constexpr double kMostWidth = 528;
/// Where the lines below a title wrap.
constexpr double kLongestLine = 430;

class Measurer {
 public:
  Measurer(const Card& card, bool has_chevron, const TextWidth& width_of)
      : card_(card), has_chevron_(has_chevron), width_of_(width_of) {}

  CardGeometry views() const {
    CardGeometry geometry;
    double left = kMarkEnds;
    for (size_t index = 0; index < card_.ops.size(); ++index, left += kMarkWidth)
      geometry.ops.push_back({left, 0, left + kMarkWidth, kChipHeight});
    geometry.size = {even(left + kMarkEnds), static_cast<int>(kChipHeight)};
    return geometry;
  }

  CardGeometry terminal() const {
    return {.size = {even(std::min(title_line() + chips_in_line() + (2 * kLeftInset), kMostWidth)),
                     kTitleHeight}};
  }

  CardGeometry minor() const {
    const double line = title_line() + word(Font::Caption, card_.caption) + chips_in_line() + kTimeWidth;
    return {.size = {in_steps(line, kLeastMinorWidth), kTitleHeight}};
  }

  CardGeometry major() const {
    CardGeometry geometry;
    double widest = title_line() + kTimeWidth;
    Point next{0, kTitleHeight - 2};
    double bottom = kTitleHeight - kBottomPadding;
    const auto add = [&](double width) {
      width = std::min(width, kLongestLine);
      if (next.x > 0 && next.x + width > kLongestLine) next = {0, next.y + kLinePitch};
      const Rect rect = Rect{0, 0, width, kChipHeight}.moved({kLeftInset + next.x, next.y});
      widest = std::max(widest, next.x + width);
      bottom = rect.bottom;
      next.x += width + kChipGap;
      return rect;
    };
    if (!card_.caption.empty()) geometry.caption = add(word(Font::Caption, card_.caption));
    // The parts of a stack's block have a line to themselves.
    if (!card_.repeats.empty()) next.x = kLongestLine;
    for (const ListedOp& op : card_.ops) geometry.ops.push_back(add(padded(Font::Caption, op.text)));
    for (const Chip& chip : card_.chips) geometry.chips.push_back(add(padded(Font::Small, chip.text)));
    geometry.size = {in_steps(widest, kLeastMajorWidth), static_cast<int>(bottom + kBottomPadding)};
    return geometry;
  }

 private:
  static int even(double width) { return 2 * static_cast<int>(std::ceil(width / 2)); }
  static int in_steps(double line, double least) {
    const double width = std::clamp(line + kLeftInset + kRightInset, least, kMostWidth);
    return static_cast<int>(std::ceil(width / kWidthStep)) * kWidthStep;
  }

  double word(Font font, const std::string& text) const {
    return text.empty() ? 0 : std::ceil(width_of_(font, text)) + kWordGap;
  }
  double padded(Font font, const std::string& text) const {
    return std::ceil(width_of_(font, text)) + (2 * kChipPadding);
  }

  double title_line() const {
    double width =
        (has_chevron_ ? kChevronWidth : 0) + word(Font::Title, card_.title) + word(Font::Caption, card_.note);
    for (const std::string* badge : {&card_.repeats, &card_.placement, &card_.precision}) {
      if (!badge->empty()) width += padded(Font::Small, *badge) + kWordGap;
    }
    return width;
  }

  double chips_in_line() const {
    double width = 0;
    for (const Chip& chip : card_.chips) width += padded(Font::Small, chip.text) + kChipGap;
    return width;
  }

  const Card& card_;
  bool has_chevron_;
  const TextWidth& width_of_;
};

}  // namespace

CardGeometry geometry_of(const Card& card, bool has_chevron, const TextWidth& width_of) {
  const Measurer measurer(card, has_chevron, width_of);
  if (card.form == CardForm::Views) return measurer.views();
  if (card.form == CardForm::Terminal) return measurer.terminal();
  return card.form == CardForm::Minor ? measurer.minor() : measurer.major();
}

}  // namespace spanlight::ui
