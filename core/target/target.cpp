#include "core/target/target.h"

#include <algorithm>

namespace spanlight {

int64_t panel_width(const Target& target, DType dtype, int64_t columns) {
  const int64_t lanes = target.lanes(dtype);
  const int64_t vectors = (columns + lanes - 1) / lanes;
  const int64_t best_width = target.vector_registers >= 32 ? 4 : 2;
  if (vectors <= std::max<int64_t>(best_width, 3)) return std::max<int64_t>(vectors, 1) * lanes;
  // Of the widths that keep the multipliers busy, the one that pads least.
  const auto padded = [&](int64_t width) { return (vectors + width - 1) / width * width; };
  int64_t best = best_width;
  for (int64_t width = best_width - 1; width >= 2; --width) {
    if (padded(width) < padded(best)) best = width;
  }
  return best * lanes;
}

}  // namespace spanlight
