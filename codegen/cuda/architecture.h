// The generations of NVIDIA's GPUs that code can be made for, and what schedules may assume of them.
#pragma once

#include "codegen/schedule/gpu/schedule.h"

namespace spanlight::cuda {

/// The architecture for a compute capability, both written as 75 for 7.5: the newest that LLVM knows and that
/// is no newer, since a driver compiles older PTX for its own device. Throws where there is none.
int architecture_for(int capability);

/// What holds on every CUDA device.
Target schedule_target();

}  // namespace spanlight::cuda
