#include "codegen/llvm/x86.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsX86.h>

namespace spanlight::codegen {
namespace {

namespace intrinsic = llvm::Intrinsic;

/// The intrinsic for vectors of so many 32-bit lanes, given those for 128, 256 and 512 bits.
intrinsic::ID by_width(int64_t lanes, intrinsic::ID narrow, intrinsic::ID middle, intrinsic::ID wide) {
  if (lanes == 4) return narrow;
  return lanes == 8 ? middle : wide;
}

/// vpmaddubsw would need fewer instructions, but it saturates. So the even and the odd bytes are widened
/// apart.
llvm::Value* widening_dot(llvm::Value* sums, llvm::Value* left, llvm::Value* right, int64_t lanes,
                          llvm::IRBuilderBase& ir) {
  constexpr uint64_t kByteBits = 8;
  auto* halves = llvm::FixedVectorType::get(ir.getInt16Ty(), 2 * lanes);
  const intrinsic::ID multiply = by_width(lanes, intrinsic::x86_sse2_pmadd_wd, intrinsic::x86_avx2_pmadd_wd,
                                          intrinsic::x86_avx512_pmaddw_d_512);
  left = ir.CreateBitCast(left, halves);
  right = ir.CreateBitCast(right, halves);
  llvm::Value* even = ir.CreateIntrinsic(
      multiply, {}, {ir.CreateAnd(left, 0xff), ir.CreateAShr(ir.CreateShl(right, kByteBits), kByteBits)});
  llvm::Value* odd =
      ir.CreateIntrinsic(multiply, {}, {ir.CreateLShr(left, kByteBits), ir.CreateAShr(right, kByteBits)});
  return ir.CreateAdd(sums, ir.CreateAdd(even, odd));
}

}  // namespace

llvm::Value* emit_dot(const Instruction& instruction, std::span<llvm::Value* const> operands,
                      llvm::IRBuilderBase& ir) {
  const int64_t lanes = instruction.type.lanes;
  const auto kernel = static_cast<MicroKernel>(instruction.integer);
  if (kernel == MicroKernel::Vpmaddwd) return widening_dot(operands[0], operands[1], operands[2], lanes, ir);
  if (kernel == MicroKernel::Vnni) {
    return ir.CreateIntrinsic(
        by_width(lanes, intrinsic::x86_avx512_vpdpbusd_128, intrinsic::x86_avx512_vpdpbusd_256,
                 intrinsic::x86_avx512_vpdpbusd_512),
        {}, {operands[0], operands[1], operands[2]});
  }
  auto* pairs = llvm::FixedVectorType::get(ir.getBFloatTy(), 2 * lanes);
  return ir.CreateIntrinsic(
      by_width(lanes, intrinsic::x86_avx512bf16_dpbf16ps_128, intrinsic::x86_avx512bf16_dpbf16ps_256,
               intrinsic::x86_avx512bf16_dpbf16ps_512),
      {}, {operands[0], ir.CreateBitCast(operands[1], pairs), ir.CreateBitCast(operands[2], pairs)});
}

}  // namespace spanlight::codegen
