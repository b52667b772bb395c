// A search for faster rules as a chart of time against error, and one point's rules as a table.
#pragma once

#include "core/protocol/tune.h"
#include "ui/logic/charts/listing.h"

namespace spanlight::ui {

/// An item is a point's number. The figure holds its own copy of the report.
Figure tune_figure(const TuneReport& report);

/// `The best: 23.1 ms, 3.2× faster`
std::string point_title(const TuneReport& report, size_t index);

/// Picking a rule selects the layers that it names, and a rule is highlighted where it covers the selection.
Listing tuned_rule_listing(const TunePoint& point, const Origins& origins);

}  // namespace spanlight::ui
