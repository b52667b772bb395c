#include "ui/logic/graph/slowest.h"

#include <algorithm>

namespace spanlight::ui {

Slowest slowest_in(const Scene& scene, const Marks& marks) {
  Slowest slowest{.op = marks.slowest_op};
  for (const PlacedItem& placed : scene.items) {
    const Item& item = (*scene.tree)[placed.id];
    if (placed.is_open || !item.is_box()) continue;
    double& top = item.lists_ops() ? slowest.op : slowest.box;
    top = std::max(top, marks.heat_ms(placed.id));
  }
  if (slowest.box > 0) slowest.box = std::max(slowest.box, slowest.op);
  return slowest;
}

}  // namespace spanlight::ui
