// Puts the launches of a program into an LLVM module, in the form that the NVPTX target wants.
#pragma once

#include <llvm-c/Types.h>

#include <string>

#include "codegen/loops/program.h"

namespace spanlight::cuda {

/// The name of a phase's kernel function, which is a PTX identifier.
std::string entry_name(const codegen::LoopProgram& program, size_t phase);
/// What the launch of a phase must ask for.
int64_t shared_bytes_of(const codegen::LoopProgram& program, const codegen::Phase& phase);

/// Adds a kernel function for each phase, and defines every math function that they call.
void emit_launches(const codegen::LoopProgram& program, int architecture, LLVMModuleRef handle);

}  // namespace spanlight::cuda
