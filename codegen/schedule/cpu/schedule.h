// Chooses the loops of a kernel for a CPU, from its plan, its shapes and the target.
#pragma once

#include "codegen/loops/program.h"
#include "core/runtime/device.h"

namespace spanlight::codegen {

LoopProgram schedule(const KernelSource& source, const Target& target);

}  // namespace spanlight::codegen
