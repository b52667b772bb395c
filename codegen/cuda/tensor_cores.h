// The loop IR's Mma as the instructions of one architecture.
#pragma once

#include <span>

#include "core/ir/tensor_type.h"

namespace llvm {
class IRBuilderBase;
class Value;
}  // namespace llvm

namespace spanlight::cuda {

/// Gives the four sums as a vector.
llvm::Value* emit_mma(DType left_dtype, std::span<llvm::Value* const> operands, int architecture,
                      llvm::IRBuilderBase& ir);

}  // namespace spanlight::cuda
