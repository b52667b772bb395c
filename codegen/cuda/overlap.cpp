#include "codegen/cuda/overlap.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "codegen/loops/index.h"

namespace spanlight::cuda {
namespace {

using namespace codegen;

constexpr int64_t kPrefetchUnit = 16;
constexpr int64_t kLineBytes = 128;
/// More would push out of the cache what the launch before is still reading.
constexpr int64_t kMostPrefetchedBytes = int64_t{16} << 20U;
constexpr size_t kMostPrefetchedBuffers = 8;
/// Of more, the last start too late for it to help.
constexpr int64_t kMostPrefetchingBlocks = 4096;

/// LLVM 19 has no intrinsics for these instructions.
void emit_ptx(const char* text, const std::string& constraints, llvm::ArrayRef<llvm::Value*> operands,
              llvm::IRBuilderBase& ir) {
  std::vector<llvm::Type*> types;
  for (const llvm::Value* operand : operands) types.push_back(operand->getType());
  auto* type = llvm::FunctionType::get(ir.getVoidTy(), types, false);
  ir.CreateCall(llvm::InlineAsm::get(type, text, constraints, true), operands);
}

/// The first thread of each block asks for that block's share.
void emit_prefetch(llvm::Value* address, int64_t bytes, int64_t blocks, llvm::IRBuilderBase& ir) {
  const int64_t share = ceil_divide(ceil_divide(bytes, blocks), kLineBytes) * kLineBytes;
  llvm::Value* start = ir.CreateMul(ir.CreateIntrinsic(llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x, {}, {}),
                                    ir.getInt32(share));
  llvm::Value* left = ir.CreateSub(ir.getInt32(bytes), start);
  llvm::Value* is_first =
      ir.CreateIsNull(ir.CreateIntrinsic(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x, {}, {}));
  emit_ptx("@$2 cp.async.bulk.prefetch.L2.global [$0], $1;", "l,r,b",
           {ir.CreateGEP(ir.getInt8Ty(), address, start),
            ir.CreateBinaryIntrinsic(llvm::Intrinsic::smin, left, ir.getInt32(share)),
            ir.CreateAnd(is_first, ir.CreateICmpSGT(left, ir.getInt32(0)))},
           ir);
}

}  // namespace

void emit_overlap(const LoopProgram& program, const Phase& phase, std::span<llvm::Value* const> addresses,
                  llvm::IRBuilderBase& ir) {
  const std::vector<size_t> parameters = parameters_of(program, phase);
  std::vector<size_t> inputs = parameters;
  std::erase_if(inputs, [&](size_t number) {
    const Buffer& buffer = program.buffers[number];
    const bool is_input = buffer.space == AddressSpace::Input || buffer.space == AddressSpace::Constant;
    return !is_input || buffer.bytes() < kPrefetchUnit || buffer.bytes() > kMostPrefetchedBytes;
  });
  // A lookup reads little of its table.
  if (program.checks.empty() && inputs.size() <= kMostPrefetchedBuffers &&
      phase.tasks <= kMostPrefetchingBlocks) {
    for (const size_t number : inputs)
      emit_prefetch(addresses[number], program.buffers[number].bytes() / kPrefetchUnit * kPrefetchUnit,
                    phase.tasks, ir);
  }
  // Only what the wait is given can change in it, and so must be read after it.
  std::vector<llvm::Value*> buffers;
  std::string constraints;
  for (const size_t number : parameters) {
    buffers.push_back(addresses[number]);
    constraints += "l,";
  }
  emit_ptx("griddepcontrol.wait;", constraints + "~{memory}", buffers, ir);
  emit_ptx("griddepcontrol.launch_dependents;", "", {}, ir);
}

}  // namespace spanlight::cuda
