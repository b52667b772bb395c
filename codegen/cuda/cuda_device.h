// An NVIDIA GPU as a device: kernels get the GPU schedules, become PTX, and run through the driver.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "codegen/cuda/driver/driver.h"
#include "core/runtime/device.h"

namespace spanlight {

/// Throws where there is no such device, and says what is missing. Only the functions here load the driver.
std::shared_ptr<Device> open_cuda_device(int index, const std::string& library = cuda::kDriverLibrary);

/// As `BackendFunctions::warning`. It loads the driver only for a graph with narrow products.
std::string cuda_warning(int index, const Graph& graph, const std::string& library = cuda::kDriverLibrary);

/// Each of this machine's CUDA devices, or one entry with the reason that it has none.
std::vector<DeviceStatus> survey_cuda_devices(const std::string& library = cuda::kDriverLibrary);

}  // namespace spanlight
