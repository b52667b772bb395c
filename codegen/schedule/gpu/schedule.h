// Chooses the work-groups and loops of a kernel for a GPU. OpenCL and CUDA share the result.
#pragma once

#include "codegen/loops/program.h"
#include "core/runtime/device.h"

namespace spanlight::codegen {

/// Every phase of the result is a launch, and every value a scalar. Its buffers are inputs, constants, the
/// output, temporaries and local ones. Of the temporaries, only those of its checks must start as zeros.
/// Throws where the kernel needs something that the target lacks.
LoopProgram schedule_for_gpu(const KernelSource& source, const Target& target);

}  // namespace spanlight::codegen
