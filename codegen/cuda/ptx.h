// Compiles a program that is scheduled for a GPU into PTX, with LLVM alone.
#pragma once

#include <string>

#include "codegen/cuda/driver/module.h"
#include "codegen/loops/program.h"

namespace spanlight::cuda {

/// `architecture` is one that `architecture_for` gives. Several threads may call it at once.
PtxKernel compile_to_ptx(const codegen::LoopProgram& program, int architecture);

/// The LLVM IR that the PTX is made from.
std::string llvm_ir_of(const codegen::LoopProgram& program, int architecture);

}  // namespace spanlight::cuda
