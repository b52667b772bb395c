// The tables that stand beside charts. Each refers to its arguments.
#pragma once

#include "ui/logic/charts/listing.h"
#include "ui/logic/charts/profile_text.h"
#include "ui/logic/charts/run_comparison.h"

namespace spanlight::ui {

inline constexpr int kMedianColumn = 2;

/// Of `step_items`. The first column sorts by running order.
Listing step_listing(const NamedProfile& profile, std::vector<ChartItem> steps);
Listing change_listing(const RunComparison& comparison, ChartItem level, const Origins& origins);
/// Of `comparison_items`.
Listing accuracy_listing(const VerifyReport& report, const Origins& origins, SpanNaming naming);

}  // namespace spanlight::ui
