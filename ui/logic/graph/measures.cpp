#include "ui/logic/graph/measures.h"

#include <cmath>
#include <utility>

namespace spanlight::ui {

Measures::Measures(const BoxTree& tree, SpanNaming naming, TextWidth width_of)
    : tree_(tree), naming_(naming), width_of_(std::move(width_of)), sizes_(tree.items().size()) {}

Size Measures::size_of(ItemId card) {
  if (sizes_[card].width == 0) sizes_[card] = geometry(card, this->card(card)).size;
  return sizes_[card];
}

CardGeometry Measures::geometry(ItemId id, const Card& card) {
  return geometry_of(card, tree_[id].can_close(),
                     [this](Font font, const std::string& text) { return width(font, text); });
}

int Measures::small_width(const std::string& text) {
  return static_cast<int>(std::ceil(width(Font::Small, text)));
}

double Measures::width(Font font, const std::string& text) {
  const auto [known, is_new] = widths_[font].try_emplace(text);
  if (is_new) known->second = width_of_(font, text);
  return known->second;
}

}  // namespace spanlight::ui
