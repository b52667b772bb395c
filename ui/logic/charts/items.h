// Ties the items of a chart or table to the one selection, in both directions.
#pragma once

#include <functional>
#include <vector>

#include "core/protocol/accuracy.h"
#include "core/protocol/reports.h"
#include "core/runtime/profile.h"
#include "ui/logic/charts/figure.h"
#include "ui/logic/selection.h"

namespace spanlight::ui {

/// For each item, how much of it is selected, from 0 to 1. Items past its end are not.
using Parts = std::vector<float>;

/// Both are absent where the items stand for nothing in the model. They refer to what they were made from.
struct Items {
  /// What picking an item selects; empty for one that leaves the selection alone.
  std::function<Selection(ChartItem)> selection;
  std::function<Parts(const Selection&, const Coverage&)> parts;
};

/// The steps of a profile: its kernels, and then its copies. A focused node picks its own step alone, though
/// others may share its spans.
Items step_items(const RunReport& report);
/// The comparisons of a verification: its kernels, and then its outputs.
Items comparison_items(const VerifyReport& report);
const Comparison& comparison_at(const VerifyReport& report, ChartItem item);
/// The layers of a measurement of accuracy.
Items layer_items(const AccuracyReport& report);

}  // namespace spanlight::ui
