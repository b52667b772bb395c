// The one place where devices and backends are registered.
#pragma once

#include <memory>
#include <vector>

#include "core/target/patterns.h"
#include "core/runtime/device.h"

namespace spanlight {

/// A DeviceProvider.
std::shared_ptr<Device> open_device(const VirtualDevice& device, Backend backend);

/// Of the backends that take patterns. This loads none of their libraries.
std::vector<const PatternTable*> pattern_tables();

/// Each device of this machine, and for a kind that it has none of, the reason.
std::vector<DeviceStatus> survey_devices();

}  // namespace spanlight
