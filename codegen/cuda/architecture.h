// The generations of NVIDIA's GPUs that code can be made for, and what schedules may assume of them.
#pragma once

#include "core/target/target.h"

namespace spanlight::cuda {

/// What code is made for where there is no device to ask.
inline constexpr int kUsualArchitecture = 75;
/// The first whose tensor cores take the shapes of codegen/loops/warps.h, by halves; and the first that takes
/// them whole, and bfloat16 too.
inline constexpr int kFirstWithMma = 75;
inline constexpr int kFirstWithWideMma = 80;

/// The architecture for a compute capability, both written as 75 for 7.5: the newest that LLVM knows and that
/// is no newer, since a driver compiles older PTX for its own device. Throws where there is none.
int architecture_for(int capability);

/// What holds on every CUDA device of an architecture, with the multiprocessors of a typical one.
Target target_for(int architecture = kUsualArchitecture);
/// The architecture of such a target.
int architecture_of(const Target& target);

}  // namespace spanlight::cuda
