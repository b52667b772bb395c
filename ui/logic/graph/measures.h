// Measures the cards and texts of one tree, each of them once.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "ui/logic/graph/card_geometry.h"

namespace spanlight::ui {

class Measures {
 public:
  /// The tree must outlive it.
  Measures(const BoxTree& tree, SpanNaming naming, TextWidth width_of);

  Size size_of(ItemId card);
  Card card(ItemId id) const { return card_of(tree_, id, naming_); }
  CardGeometry geometry(ItemId id, const Card& card);
  /// In whole pixels, of a label or a tag's name.
  int small_width(const std::string& text);

 private:
  double width(Font font, const std::string& text);

  const BoxTree& tree_;
  SpanNaming naming_;
  TextWidth width_of_;
  /// By ItemId. A width of 0 is not measured yet.
  std::vector<Size> sizes_;
  std::unordered_map<Font, std::unordered_map<std::string, double>> widths_;
};

}  // namespace spanlight::ui
