// A sweep or an estimate as charts and tables: cost by role or layer, tokens a second, and the split.
#pragma once

#include <memory>

#include "core/protocol/scaling.h"
#include "ui/logic/charts/listing.h"

namespace spanlight::ui {

struct ScalingChoice {
  bool shows_memory = false;
  bool is_by_layer = false;
};

struct LinkedFigure {
  Figure figure;
  Items items;
};

/// What is made from one keeps it alive. It has at least one point.
using SharedScaling = std::shared_ptr<const ScalingReport>;

/// A bar for each size, in which the roles, or their layers, lie on one another. With a single point each has
/// a bar of its own.
LinkedFigure growth_figure(const SharedScaling& report, const Origins& origins, ScalingChoice choice);
/// The costs at one point, and how many times those of the first they are.
Listing cost_listing(const SharedScaling& report, const Origins& origins, size_t point, ScalingChoice choice);

bool has_token_rates(const ScalingReport& report);
/// `phase` is `&ScalingPoint::prefill` or `&ScalingPoint::decoding`.
Figure token_figure(const SharedScaling& report, std::optional<TokenRate> ScalingPoint::* phase);
Listing token_listing(const ScalingReport& report);
/// Both rates at the largest size, in a line.
std::string token_finding(const ScalingReport& report);

/// These need a report with a split.
LinkedFigure split_figure(const SharedScaling& report, const Origins& origins);
Listing split_listing(const SharedScaling& report, const Origins& origins);

/// A few sizes that grow by a constant factor up to about the axis's present size, or to all that it allows.
std::vector<int64_t> suggested_sizes(const DynamicAxis& axis, const ModelInfo& model);

}  // namespace spanlight::ui
