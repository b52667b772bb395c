// The generations of NVIDIA's GPUs that code can be made for, and what schedules may assume of them.
#pragma once

#include "core/target/target.h"

namespace spanlight::cuda {

/// What code is made for where there is no device to ask.
inline constexpr int kUsualArchitecture = 75;

/// The architecture for a compute capability, both written as 75 for 7.5: the newest that LLVM knows and that
/// is no newer, since a driver compiles older PTX for its own device. Throws where there is none.
int architecture_for(int capability);

/// What holds on every CUDA device of an architecture.
Target target_for(int architecture = kUsualArchitecture);
/// The architecture of such a target.
int architecture_of(const Target& target);

}  // namespace spanlight::cuda
