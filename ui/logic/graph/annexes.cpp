#include "ui/logic/graph/annexes.h"

#include <algorithm>
#include <span>

namespace spanlight::ui {
namespace {

constexpr double kAnnexGap = 4;
constexpr double kTagPitch = kChipHeight + 2;
constexpr int kMostTagWidth = 220;
/// So that tags whose names differ in a digit mostly share one layout.
constexpr int kTagWidthStep = 8;

/// Stacks tags as high as the card is, in columns that begin at `edge` and lead away from the card.
void add_tags(std::vector<Annex>& annexes, Annex::Kind kind, std::span<const Tag> tags, double edge,
              int height, Measures& measures) {
  const size_t most_in_column = std::max(static_cast<size_t>((height + 2) / kTagPitch), size_t{1});
  while (!tags.empty()) {
    const std::span<const Tag> column = tags.first(std::min(most_in_column, tags.size()));
    tags = tags.subspan(column.size());
    int text = 0;
    for (const Tag& tag : column)
      text = std::max(text, std::min(measures.small_width(tag.name), kMostTagWidth));
    const int steps = (text + kTagWidthStep - 1) / kTagWidthStep;
    const double width = (steps * kTagWidthStep) + (2 * kChipPadding) + kTagTip - 1;
    const double left = kind == Annex::Kind::ReadTag ? edge - kAnnexGap - width : edge + kAnnexGap;
    edge = kind == Annex::Kind::ReadTag ? left : left + width;
    double top = (height + 2 - (kTagPitch * static_cast<double>(column.size()))) / 2;
    for (const Tag& tag : column) {
      annexes.push_back({kind, tag.value, tag.name, {left, top, left + width, top + kChipHeight}});
      top += kTagPitch;
    }
  }
}

}  // namespace

std::vector<Annex> annexes_of(const BoxTree& tree, ItemId card, Size size, const Tags& tags,
                              Measures& measures) {
  std::vector<Annex> annexes;
  double right = size.width;
  double left = 0;
  if (tree[card].kind() == ItemKind::Views) {
    const Value result = tree[card].entry->node->value();
    std::string shape = edge_label(tree.stage(), {result});
    const Rect rect{right + kAnnexGap, 0, right + kAnnexGap + measures.small_width(shape), kChipHeight};
    annexes.push_back({Annex::Kind::Label, result, std::move(shape), rect});
    right = rect.right;
    for (const Chip& chip : measures.card(card).chips) {
      const double end = left - kAnnexGap;
      left = end - measures.small_width(chip.text);
      annexes.push_back({Annex::Kind::Label, result, chip.text, {left, 0, end, kChipHeight}});
    }
  }
  add_tags(annexes, Annex::Kind::ReadTag, tags.read, left, size.height, measures);
  add_tags(annexes, Annex::Kind::GivenTag, tags.given, right, size.height, measures);
  return annexes;
}

}  // namespace spanlight::ui
