#include "core/runtime/target.h"

namespace spanlight {

int64_t panel_width(const Target& target, DType dtype, int64_t columns) {
  const int64_t lanes = target.lanes(dtype);
  const int64_t vectors = (columns + lanes - 1) / lanes;
  const int64_t widest = target.vector_registers >= 32 ? 4 : 2;
  if (vectors <= widest) return (vectors > 0 ? vectors : 1) * lanes;
  // Of the widths that keep the multipliers busy, the one that pads least.
  const auto padded = [&](int64_t width) { return (vectors + width - 1) / width * width; };
  int64_t best = widest;
  for (int64_t width = widest - 1; width >= 2; --width) {
    if (padded(width) < padded(best)) best = width;
  }
  return best * lanes;
}

}  // namespace spanlight
