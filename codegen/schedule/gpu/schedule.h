// Chooses the work-groups and loops of a kernel for a GPU. OpenCL and CUDA share the result.
#pragma once

#include <cstdint>
#include <string>

#include "codegen/loops/program.h"
#include "core/runtime/device.h"

namespace spanlight::codegen {

/// What schedules need to know of a GPU. The defaults hold for every CUDA device.
struct GpuTarget {
  /// The most items in a work-group.
  int64_t group_size = 256;
  /// The memory that the items of one work-group can share.
  int64_t local_bytes = int64_t{48} * 1024;
  /// The most that one kernel may read from constant memory. Its other inputs stay in global memory.
  int64_t constant_bytes = int64_t{64} * 1024;
  int64_t constant_buffers = 8;
  /// The most buffers that one launch can be given.
  int64_t parameters = 512;
  /// Tiles shrink until there is a work-group for each of these.
  int64_t compute_units = 40;
  bool has_float64 = true;
};

/// Every stage of the result is a launch, and every value a scalar. Its buffers are inputs, constants, the
/// output, temporaries and local ones. Of the temporaries, only those of its checks must start as zeros.
/// Throws where the kernel needs something that the target lacks.
Program schedule_for_gpu(const KernelSource& source, const GpuTarget& target);

}  // namespace spanlight::codegen
