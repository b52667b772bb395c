#include "codegen/llvm/x86.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

#include <array>

#include "codegen/loops/tiles.h"
#include "core/support/text.h"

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

uint8_t byte_of(const llvm::Value* constant) {
  return static_cast<uint8_t>(llvm::cast<llvm::ConstantInt>(constant)->getZExtValue());
}

/// The 64 bytes that ldtilecfg reads: the palette, then 16 bits for each tile's width, and 8 for its rows.
llvm::Value* tile_configuration(std::span<llvm::Value* const> extents, llvm::IRBuilderBase& ir) {
  constexpr size_t kBytes = 64;
  constexpr size_t kWidths = 16;
  constexpr size_t kRows = 48;
  std::array<uint8_t, kBytes> bytes{1};
  for (size_t tile = 0; tile < TileRegisters::kCount; ++tile) {
    bytes.at(kRows + tile) = byte_of(extents[2 * tile]);
    bytes.at(kWidths + (2 * tile)) = byte_of(extents[(2 * tile) + 1]);
  }
  llvm::Constant* value = llvm::ConstantDataArray::get(ir.getContext(), bytes);
  llvm::Module& module = *ir.GetInsertBlock()->getModule();
  auto* global = llvm::cast<llvm::GlobalVariable>(
      module.getOrInsertGlobal("tiles" + std::to_string(module.global_size()), value->getType()));
  global->setInitializer(value);
  global->setLinkage(llvm::GlobalValue::PrivateLinkage);
  global->setConstant(true);
  global->setAlignment(llvm::Align(kBytes));
  return global;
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

// Assembly without an instruction, which LLVM has to leave in its place.
void emit_pin(std::span<llvm::Value* const> vectors, llvm::IRBuilderBase& ir) {
  std::vector<llvm::Type*> types;
  for (const llvm::Value* vector : vectors) types.push_back(vector->getType());
  auto* signature = llvm::FunctionType::get(ir.getVoidTy(), types, false);
  const std::string constraints = join(std::vector<std::string>(vectors.size(), "v"), ",");
  ir.CreateCall(llvm::InlineAsm::get(signature, "", constraints, true), {vectors.data(), vectors.size()});
}

// These intrinsics name their registers. LLVM 19 may miscompile a copy between tiles that it allocates
// itself.
void emit_tile(const Instruction& instruction, std::span<llvm::Value* const> operands,
               llvm::IRBuilderBase& ir) {
  const auto tile = [&](size_t operand) { return ir.getInt8(byte_of(operands[operand])); };
  const auto call = [&](intrinsic::ID id, llvm::ArrayRef<llvm::Value*> arguments) {
    ir.CreateIntrinsic(id, {}, arguments);
  };
  switch (static_cast<TileOperation>(instruction.integer)) {
    case TileOperation::Configure:
      return call(intrinsic::x86_ldtilecfg, {tile_configuration(operands, ir)});
    case TileOperation::Zero:
      return call(intrinsic::x86_tilezero, {tile(0)});
    case TileOperation::Load:
      return call(intrinsic::x86_tileloadd64, {tile(0), operands[1], operands[2]});
    case TileOperation::Store:
      return call(intrinsic::x86_tilestored64, {tile(0), operands[1], operands[2]});
    case TileOperation::DotBytes:
      return call(intrinsic::x86_tdpbusd, {tile(0), tile(1), tile(2)});
    case TileOperation::DotBFloat16:
      return call(intrinsic::x86_tdpbf16ps, {tile(0), tile(1), tile(2)});
    case TileOperation::Release:
      return call(intrinsic::x86_tilerelease, {});
  }
}

}  // namespace spanlight::codegen
