// Splits a model across devices by their memory, as placement rules.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/ir/graph.h"
#include "core/protocol/scaling.h"

namespace spanlight {

/// Gives the final graph under those options.
using Lower = std::function<std::shared_ptr<const Graph>(const ModelOptions&)>;

/// The layers go to `rooms` in the order they run, so that the fullest device is as empty as can be. The
/// host, where it is one of several, gets only what the others cannot hold. The parts' memory is that of the
/// graph that the rules really give. Where nothing fits, it is the plan that comes nearest.
SplitPlan plan_split(const Origins& origins, const ModelOptions& options, std::vector<DeviceRoom> rooms,
                     const Lower& lower);

/// This machine's GPUs, and then its host.
std::vector<DeviceRoom> own_device_rooms();

}  // namespace spanlight
