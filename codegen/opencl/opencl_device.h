// Runs kernels through OpenCL, on any vendor's device. No driver is loaded before one of these is called.
#pragma once

#include <memory>
#include <vector>

#include "codegen/schedule/gpu/schedule.h"
#include "core/runtime/device.h"

namespace spanlight {

/// Every device, GPUs first; or `opencl:0` with the reason why there is none.
std::vector<DeviceStatus> survey_opencl();
/// Throws where there is no such device.
std::shared_ptr<Device> open_opencl(int index);
/// The same device, with schedules for a lesser one.
std::shared_ptr<Device> open_opencl_as(int index, const Target& target);

}  // namespace spanlight
