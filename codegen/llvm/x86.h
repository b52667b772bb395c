// The instructions of the loop IR that only x86 processors have.
#pragma once

#include <span>

#include "codegen/loops/program.h"

namespace llvm {
class IRBuilderBase;
class Value;
}  // namespace llvm

namespace spanlight::codegen {

/// Each takes an instruction of its opcode, and the values of its operands.
llvm::Value* emit_dot(const Instruction& instruction, std::span<llvm::Value* const> operands,
                      llvm::IRBuilderBase& ir);
void emit_pin(std::span<llvm::Value* const> vectors, llvm::IRBuilderBase& ir);
void emit_tile(const Instruction& instruction, std::span<llvm::Value* const> operands,
               llvm::IRBuilderBase& ir);

}  // namespace spanlight::codegen
