#include "codegen/cuda/tensor_cores.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "codegen/cuda/architecture.h"

namespace spanlight::cuda {
namespace {

using namespace llvm::Intrinsic;

/// Replaces the sums.
void multiply(ID intrinsic, std::vector<llvm::Value*> arguments, std::span<llvm::Value*> sums,
              llvm::IRBuilderBase& ir) {
  llvm::Function* function = getDeclaration(ir.GetInsertBlock()->getModule(), intrinsic);
  arguments.insert(arguments.end(), sums.begin(), sums.end());
  for (size_t index = 0; index < arguments.size(); ++index)
    arguments[index] = ir.CreateBitCast(arguments[index], function->getArg(index)->getType());
  llvm::CallInst* results = ir.CreateCall(function, arguments);
  // LLVM 19 takes it for plain arithmetic, which it might move into a branch that only part of the warp
  // takes.
  results->setConvergent();
  for (size_t index = 0; index < sums.size(); ++index) sums[index] = ir.CreateExtractValue(results, index);
}

ID wide_intrinsic(DType left) {
  if (left == DType::Float32) return nvvm_mma_m16n8k8_row_col_tf32;
  if (left == DType::Float16) return nvvm_mma_m16n8k16_row_col_f32_f32;
  if (left == DType::BFloat16) return nvvm_mma_m16n8k16_row_col_bf16;
  return left == DType::UInt8 ? nvvm_mma_m16n8k32_row_col_u8_s8 : nvvm_mma_m16n8k32_row_col_s8;
}

}  // namespace

llvm::Value* emit_mma(DType left_dtype, std::span<llvm::Value* const> operands, int architecture,
                      llvm::IRBuilderBase& ir) {
  const auto left = operands.first(4);
  const auto right = operands.subspan(4, 2);
  std::vector<llvm::Value*> sums(operands.end() - 4, operands.end());
  if (architecture >= kFirstWithWideMma) {
    multiply(wide_intrinsic(left_dtype), {operands.begin(), operands.end() - 4}, sums, ir);
  } else {
    // Half of the depth at a time, and of bytes also half of the rows.
    const ID of_bytes =
        left_dtype == DType::UInt8 ? nvvm_mma_m8n8k16_row_col_u8_s8 : nvvm_mma_m8n8k16_row_col_s8;
    for (size_t half = 0; half < 2; ++half) {
      if (left_dtype == DType::Float16) {
        multiply(nvvm_mma_m16n8k8_row_col_f32_f32, {left[2 * half], left[(2 * half) + 1], right[half]}, sums,
                 ir);
        continue;
      }
      multiply(of_bytes, {left[2 * half], right[half]}, std::span(sums).first(2), ir);
      multiply(of_bytes, {left[(2 * half) + 1], right[half]}, std::span(sums).last(2), ir);
    }
  }
  llvm::Value* vector = llvm::PoisonValue::get(llvm::FixedVectorType::get(sums[0]->getType(), sums.size()));
  for (size_t index = 0; index < sums.size(); ++index)
    vector = ir.CreateInsertElement(vector, sums[index], index);
  return vector;
}

}  // namespace spanlight::cuda
