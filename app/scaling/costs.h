// Adds up a profile's time, FLOPs, bytes and memory by layer and by role.
#pragma once

#include "core/protocol/scaling.h"
#include "core/runtime/profile.h"

namespace spanlight {

/// `profile` is one of the final `graph`, with its floors. The point's size and rates are left empty.
ScalingPoint costs_of(const RunReport& profile, const Graph& graph, const Origins& origins);

TokenRate rate_of(const RunReport& profile, int64_t tokens, int64_t context);

}  // namespace spanlight
