// The contents of each of the window's tables.
#pragma once

#include "core/protocol/offloads.h"
#include "ui/logic/charts/listing.h"
#include "ui/logic/charts/profile_text.h"
#include "ui/logic/charts/run_comparison.h"

namespace spanlight::ui {

inline constexpr int kMedianColumn = 2;

// These three stand beside charts, and refer to their arguments.

/// Of `step_items`. The first column sorts by running order.
Listing step_listing(const NamedProfile& profile, std::vector<ChartItem> steps);
Listing change_listing(const RunComparison& comparison, ChartItem level, const Origins& origins);
/// Of `comparison_items`.
Listing accuracy_listing(const VerifyReport& report, const Origins& origins, SpanNaming naming);

// These three hold all that they need.

/// How many imported ops each device and backend took.
Listing offload_totals(const OffloadReport& report, const PlacementHues& hues);
/// Where each imported op went, and why.
Listing offload_listing(const OffloadReport& report, const Origins& origins, SpanNaming naming,
                        const PlacementHues& hues);
/// The gravest first, and then by layer.
Listing problem_listing(const ModelInfo& model, SpanNaming naming);

}  // namespace spanlight::ui
