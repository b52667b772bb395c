// Time by role, class or op, as a chart and as a table. Their items are the groups.
#pragma once

#include <vector>

#include "core/analysis/time_groups.h"
#include "ui/logic/charts/listing.h"

namespace spanlight::ui {

// These refer to `groups`. `total_ms` is the time of all kernels.

Figure group_figure(const std::vector<TimeGroup>& groups, Grouping grouping, double total_ms);
Listing group_listing(const std::vector<TimeGroup>& groups, double total_ms);
Items group_items(const std::vector<TimeGroup>& groups);

}  // namespace spanlight::ui
