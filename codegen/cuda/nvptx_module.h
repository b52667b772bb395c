// Puts the launches of a program into an LLVM module, in the form that the NVPTX target wants.
#pragma once

#include <llvm-c/Types.h>

#include <string>

#include "codegen/loops/program.h"

namespace spanlight::cuda {

/// The name of a stage's kernel function, which is a PTX identifier.
std::string entry_name(const codegen::Program& program, size_t stage);

/// Adds a kernel function for each stage, and defines every math function that they call.
void emit_launches(const codegen::Program& program, LLVMModuleRef handle);

}  // namespace spanlight::cuda
