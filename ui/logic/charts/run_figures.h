// The charts of a profile but that of its layers. Their items are those of `step_items`, unless said.
#pragma once

#include "ui/logic/charts/layer_figure.h"

namespace spanlight::ui {

/// A lane for each device and one for the copies, under one for the layers, whose items follow the steps.
Figure timeline_figure(const NamedProfile& profile, const LayerBars& layers);
Items timeline_items(const NamedProfile& profile, const LayerBars& layers);

/// Each kernel's rate against its arithmetic per byte, under a roof for each device and precision in use.
Figure roofline_figure(const NamedProfile& profile);

/// The bytes of the arena that are in use over the typical run.
Figure arena_figure(const NamedProfile& profile);

/// How long the runs took. Its items are bins.
Figure latency_figure(const RunReport& report);

}  // namespace spanlight::ui
