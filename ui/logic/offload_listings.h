// The tables of the Offloads tab.
#pragma once

#include <span>

#include "core/protocol/offloads.h"
#include "core/runtime/device_loads.h"
#include "ui/logic/charts/listing.h"
#include "ui/logic/colouring.h"

namespace spanlight::ui {

/// How many imported ops each device and backend took.
Listing offload_totals(const OffloadReport& report, const PlacementHues& hues);
/// Each device's arithmetic and memory, and whether that fits; then the copies between them.
Listing device_listing(const DeviceLoads& loads, std::span<const DeviceStatus> devices,
                       const PlacementHues& hues);
/// Where each imported op went, and why.
Listing offload_listing(const OffloadReport& report, const Origins& origins, SpanNaming naming,
                        const PlacementHues& hues);

}  // namespace spanlight::ui
