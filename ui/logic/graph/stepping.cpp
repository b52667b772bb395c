#include "ui/logic/graph/stepping.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace spanlight::ui {
namespace {

/// An item straight ahead beats a nearer one off to the side.
constexpr double kSidewaysCost = 2;
constexpr double kOffCentreCost = 0.01;

using Cost = std::pair<double, double>;

std::optional<Cost> cost_of(const Rect& from, const Rect& to, Step step) {
  const Cost here{from.top, from.left};
  const Cost forward{to.top, to.left};
  const Cost backward{-to.top, -to.left};
  if (step == Step::First || (step == Step::Next && forward > here)) return forward;
  if (step == Step::Last || (step == Step::Previous && forward < here)) return backward;
  const double ahead = step == Step::Down ? to.top - from.top : from.top - to.top;
  if ((step != Step::Down && step != Step::Up) || ahead <= 0) return std::nullopt;
  const double aside = std::max({0.0, to.left - from.right, from.left - to.right});
  const double off_centre = std::abs(to.left + to.right - from.left - from.right);
  return Cost{ahead + (kSidewaysCost * aside) + (kOffCentreCost * off_centre), 0};
}

}  // namespace

Rect landing_of(const PlacedItem& item) {
  Rect rect = item.rect;
  if (item.is_open) rect.bottom = rect.top + kHeaderHeight;
  return rect;
}

const PlacedItem* step_from(const Scene& scene, const PlacedItem& from, Step step) {
  const BoxTree& tree = *scene.tree;
  if (step == Step::Out) {
    ItemId box = tree[from.id].parent;
    while (tree[box].is_outline()) box = tree[box].parent;
    return scene.showing(box);
  }
  const PlacedItem* best = nullptr;
  Cost least;
  for (const PlacedItem& item : scene.items) {
    const std::optional<Cost> cost = cost_of(from.rect, item.rect, step);
    if (!cost || (best != nullptr && *cost >= least) || tree[item.id].is_outline()) continue;
    best = &item;
    least = *cost;
  }
  return best;
}

}  // namespace spanlight::ui
