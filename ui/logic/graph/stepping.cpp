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

/// Up and Down go from card to card, and pass over the ops that a kernel's card lists.
bool is_stop(const BoxTree& tree, const PlacedItem& placed, Step step) {
  const Item& item = tree[placed.id];
  if (item.is_box()) return item.can_close();
  if (!placed.is_listed || (step != Step::Up && step != Step::Down)) return true;
  return tree[item.parent].kind() == ItemKind::Views && !tree[tree[item.parent].parent].is_fused;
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
    while (box != kRootItem && !tree[box].can_close()) box = tree[box].parent;
    return scene.showing(box);
  }
  const PlacedItem* best = nullptr;
  Cost least;
  for (const PlacedItem& item : scene.items) {
    const std::optional<Cost> cost = cost_of(from.rect, item.rect, step);
    if (!cost || (best != nullptr && *cost >= least) || !is_stop(tree, item, step)) continue;
    best = &item;
    least = *cost;
  }
  return best;
}

Rect other_end_of(const Scene& scene, const Annex& tag) {
  if (tag.kind == Annex::Kind::ReadTag) return scene.showing(*scene.tree->find(tag.value.node))->rect;
  const auto read = std::ranges::find_if(scene.annexes, [&](const Annex& annex) {
    return annex.kind == Annex::Kind::ReadTag && annex.value == tag.value;
  });
  if (read != scene.annexes.end()) return read->rect;
  // Then it is an output's, and outputs are the last items.
  const std::vector<Edge>& edges = scene.tree->edges();
  return scene.showing(std::ranges::find(edges.rbegin(), edges.rend(), tag.value, &Edge::value)->target)
      ->rect;
}

Rect body_of(const Scene& scene) {
  const BoxTree& tree = *scene.tree;
  if (scene.items.empty()) return {};
  const ItemId largest =
      std::ranges::max(tree[kRootItem].children, {}, [&](ItemId child) { return tree[child].tally.ops; });
  const PlacedItem* body = scene.showing(largest);
  for (size_t index = scene.positions.at(largest); index < body->end; ++index) {
    const PlacedItem& item = scene.items[index];
    if (!item.is_open && tree[item.id].tally.ops > 0) return item.rect;
  }
  return body->rect;
}

}  // namespace spanlight::ui
