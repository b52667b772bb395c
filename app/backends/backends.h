// Reaches the registered backends by their names.
#pragma once

#include <memory>
#include <vector>

#include "app/backend_list.h"
#include "core/lower/lowering.h"
#include "core/runtime/backend.h"

namespace spanlight {

/// Throws where there is no such backend.
const BackendFunctions& functions_of(const VirtualDevice& device, Backend backend);

/// A DeviceProvider.
std::shared_ptr<Device> open_device(const VirtualDevice& device, Backend backend);

/// This loads no library and no driver.
Machine this_machine();

/// What the user should know of how this machine will run a final graph, such as a fallback.
std::vector<Problem> machine_problems(const Graph& graph);

/// Each device of this machine, and for a kind that it has none of, the reason.
std::vector<DeviceStatus> survey_devices();
/// Loads the driver of that kind alone.
std::vector<DeviceStatus> survey_devices(DeviceKind kind);

/// Whether a failure has left some driver unusable until the process ends.
bool needs_new_process();

}  // namespace spanlight
