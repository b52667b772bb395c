// Puts the launches of a program into an LLVM module, in the form that the NVPTX target wants.
#pragma once

#include <llvm-c/Types.h>

#include <string>

#include "codegen/loops/program.h"

namespace spanlight::cuda {

/// The name of a phase's kernel function, which is a PTX identifier.
std::string entry_name(const codegen::LoopProgram& program, size_t phase);

/// Adds a kernel function for each phase, and defines every math function that they call.
void emit_launches(const codegen::LoopProgram& program, int architecture, LLVMModuleRef handle);

}  // namespace spanlight::cuda
