// GPUs to schedule for, within what every desktop OpenCL device can run.
#pragma once

#include "core/target/target.h"

namespace spanlight::test {

inline const Target kLargeGpu{.local_bytes = int64_t{32} * 1024, .parameters = 128};
inline const Target kTinyGpu{.group_size = 24,
                             .local_bytes = 1024,
                             .constant_bytes = 1024,
                             .constant_buffers = 2,
                             .parameters = 32,
                             .compute_units = 1};

}  // namespace spanlight::test
