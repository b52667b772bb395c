// The times at the top of a graph's colour scales.
#pragma once

#include "ui/logic/graph/marks.h"
#include "ui/logic/graph/scene.h"

namespace spanlight::ui {

/// Ops and kernels have their own scale, or any closed box would leave them all pale.
struct Slowest {
  double op = 0;
  /// 0 without a closed box that takes time. Else at least `op`, or a last cheap box would look the hottest.
  double box = 0;
};

Slowest slowest_in(const Scene& scene, const Marks& marks);

}  // namespace spanlight::ui
