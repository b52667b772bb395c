// The loop IR as OpenCL C. It needs no driver, and every name in it is made here, so that no text of a model
// reaches a compiler.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "codegen/loops/program.h"

namespace spanlight::codegen {

/// One function for each launch, which takes `parameters_of` its phase. The programs are for a GPU.
std::string opencl_source(std::span<const LoopProgram> programs);
/// Both count from 0.
std::string opencl_function_name(size_t program, size_t phase);

}  // namespace spanlight::codegen
