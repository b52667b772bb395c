// An AccuracyReport as a chart along the model and a table, and one of its tensors as two more charts.
#pragma once

#include <optional>
#include <string>

#include "core/protocol/accuracy.h"
#include "ui/logic/charts/listing.h"

namespace spanlight::ui {

/// A dot for each layer's own noise, under a line for what has accumulated. Its items are `layer_items`. It
/// and the listing refer to their arguments.
Figure noise_figure(const AccuracyReport& report, const Origins& origins, SpanNaming naming);
Listing noise_listing(const AccuracyReport& report, const Origins& origins, SpanNaming naming);

/// Of the layers that are selected, the report's worst or else the noisiest. Absent where none is.
std::optional<size_t> worst_selected(const AccuracyReport& report, const Parts& parts);
/// The figures of a layer, in one line.
std::string layer_accuracy_text(const LayerAccuracy& layer);

/// The model's histogram as an outline over the reference's, on a logarithmic axis so that single outliers
/// show.
Figure distribution_figure(const Distribution& distribution);
/// The largest magnitude of each channel, with the outliers named.
Figure channel_figure(const Distribution& distribution);

}  // namespace spanlight::ui
