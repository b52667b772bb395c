#include "codegen/cuda/nvptx_module.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <limits>

#include "codegen/cuda/math/library.h"
#include "codegen/cuda/overlap.h"
#include "codegen/cuda/tensor_cores.h"
#include "codegen/llvm/emitter.h"
#include "codegen/loops/copies.h"
#include "codegen/loops/operations.h"
#include "codegen/loops/warps.h"
#include "core/support/error.h"

namespace spanlight::cuda {
namespace {

using namespace codegen;

constexpr unsigned kGlobalSpace = 1;
constexpr unsigned kSharedSpace = 3;
/// That of the widest load. The driver aligns every allocation for any type.
constexpr int64_t kBufferAlignment = 16;
/// One word in each bank.
constexpr int64_t kSharedAlignment = 128;

std::string identifier(std::string name) {
  std::replace_if(name.begin(), name.end(), [](char letter) { return !llvm::isAlnum(letter); }, '_');
  return name.empty() || llvm::isAlpha(name.front()) ? name : "kernel" + name;
}

void annotate(llvm::Function& function, const char* key, int64_t value) {
  llvm::LLVMContext& context = function.getContext();
  llvm::Constant* number = llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), value);
  function.getParent()
      ->getOrInsertNamedMetadata("nvvm.annotations")
      ->addOperand(llvm::MDNode::get(
          context, {llvm::ValueAsMetadata::get(&function), llvm::MDString::get(context, key),
                    llvm::ValueAsMetadata::get(number)}));
}

/// With its range known, more of the index arithmetic simplifies.
llvm::Value* read_register(llvm::IRBuilderBase& ir, llvm::Intrinsic::ID which, int64_t count) {
  llvm::CallInst* value = ir.CreateIntrinsic(which, {}, {});
  value->setMetadata(
      llvm::LLVMContext::MD_range,
      llvm::MDBuilder(ir.getContext()).createRange(llvm::APInt(32, 0), llvm::APInt(32, count)));
  return value;
}

/// Only memory whose size comes with the launch may exceed 48 KB, and all of that is one array.
llvm::Value* shared_memory_at(int64_t offset, llvm::Module& module) {
  constexpr const char* kName = "shared_memory";
  llvm::IRBuilder<> ir(module.getContext());
  llvm::GlobalVariable* memory = module.getGlobalVariable(kName);
  if (memory == nullptr) {
    memory = new llvm::GlobalVariable(module, llvm::ArrayType::get(ir.getInt8Ty(), 0), false,
                                      llvm::GlobalValue::ExternalLinkage, nullptr, kName, nullptr,
                                      llvm::GlobalValue::NotThreadLocal, kSharedSpace);
    memory->setAlignment(llvm::Align(kSharedAlignment));
  }
  return ir.CreateConstGEP1_64(ir.getInt8Ty(), memory, offset);
}

int64_t shared_bytes_of(const Buffer& buffer) {
  return buffer.space == AddressSpace::Local
             ? ceil_divide(buffer.bytes(), kBufferAlignment) * kBufferAlignment
             : 0;
}

void describe_parameter(llvm::Argument& parameter, const Buffer& buffer, bool may_overlap) {
  parameter.setName(buffer.name);
  parameter.addAttr(llvm::Attribute::getWithAlignment(parameter.getContext(), llvm::Align(kBufferAlignment)));
  // These let loads pass stores, join into wide ones, and go through the read-only cache. That is
  // only for memory that nothing writes once the launch has started.
  parameter.addAttr(llvm::Attribute::NoAlias);
  if (!may_overlap && (buffer.space == AddressSpace::Input || buffer.space == AddressSpace::Constant))
    parameter.addAttr(llvm::Attribute::ReadOnly);
}

bool calls_functions(const LoopProgram& program) {
  return std::any_of(program.instructions.begin(), program.instructions.end(),
                     [](const Instruction& instruction) { return instruction.opcode == Opcode::Call; });
}

void emit_launch(const LoopProgram& program, const Phase& phase, const std::string& name, int architecture,
                 llvm::Module& module) {
  require(phase.tasks <= std::numeric_limits<int32_t>::max(), "The kernel ", program.name, " needs ",
          phase.tasks, " blocks, which is more than CUDA can launch.");
  llvm::LLVMContext& context = module.getContext();
  const std::vector<size_t> parameters = parameters_of(program, phase);
  const std::vector<llvm::Type*> types(parameters.size(), llvm::PointerType::get(context, kGlobalSpace));
  auto* kernel = llvm::Function::Create(llvm::FunctionType::get(llvm::Type::getVoidTy(context), types, false),
                                        llvm::Function::ExternalLinkage, name, module);
  kernel->setDoesNotThrow();
  kernel->setConvergent();
  annotate(*kernel, "kernel", 1);
  annotate(*kernel, "reqntidx", phase.group_size);
  // Otherwise the assembler may spill around a call in order to fit one more block on a multiprocessor.
  if (calls_functions(program)) annotate(*kernel, "minctasm", 1);
  const bool may_overlap = architecture >= kFirstWithOverlap;
  std::vector<llvm::Value*> addresses(program.buffers.size());
  for (llvm::Argument& parameter : kernel->args()) {
    describe_parameter(parameter, program.buffers[parameters[parameter.getArgNo()]], may_overlap);
    addresses[parameters[parameter.getArgNo()]] = &parameter;
  }
  int64_t shared_used = 0;
  for (const size_t number : buffers_used(program, phase)) {
    if (program.buffers[number].space == AddressSpace::Local)
      addresses[number] = shared_memory_at(shared_used, module);
    shared_used += shared_bytes_of(program.buffers[number]);
  }
  const Platform platform = [&](const Instruction& instruction, std::span<llvm::Value* const> operands,
                                llvm::IRBuilderBase& ir) -> llvm::Value* {
    switch (instruction.opcode) {
      case Opcode::Group:
        return read_register(ir, llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x, phase.tasks);
      case Opcode::Item:
        return read_register(ir, llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x, phase.group_size);
      case Opcode::Barrier:
        return ir.CreateIntrinsic(llvm::Intrinsic::nvvm_barrier0, {}, {});
      case Opcode::StartCopy:
        return ir.CreateIntrinsic(llvm::Intrinsic::nvvm_cp_async_cg_shared_global_16_s, {},
                                  {operands[0], operands[1],
                                   ir.CreateSelect(operands[2], ir.getInt32(kCopyBytes), ir.getInt32(0))});
      case Opcode::EndCopies:
        return ir.CreateIntrinsic(llvm::Intrinsic::nvvm_cp_async_commit_group, {}, {});
      case Opcode::AwaitCopies:
        return ir.CreateIntrinsic(llvm::Intrinsic::nvvm_cp_async_wait_group, {},
                                  {ir.getInt32(instruction.integer)});
      case Opcode::Shuffle:
        // The whole warp takes part, as one segment.
        return ir.CreateIntrinsic(
            llvm::Intrinsic::nvvm_shfl_sync_bfly_i32, {},
            {ir.getInt32(~0U), operands[0], ir.getInt32(instruction.integer), ir.getInt32(kWarp - 1)});
      case Opcode::Mma:
        return emit_mma(static_cast<DType>(instruction.integer), operands, architecture, ir);
      default:
        return addresses[instruction.integer];
    }
  };
  llvm::BasicBlock* entry = llvm::BasicBlock::Create(context, "entry", kernel);
  if (llvm::IRBuilder<> ir(entry); may_overlap) emit_overlap(program, phase, addresses, ir);
  llvm::ReturnInst::Create(context, emit_work_item(program, phase, *entry, platform));
}

/// A launch that has a buffer of one element for each argument, and one for the result.
LoopProgram routine_for(const std::string& function, DType dtype, size_t arity) {
  ProgramBuilder builder(function);
  builder.launch(1, 1, [&](const Index&, const Index&) {
    std::vector<Expr> arguments;
    while (arguments.size() < arity)
      arguments.push_back(load(builder.allocate({"argument", AddressSpace::Input, dtype, 1}), 0));
    store(builder.allocate({"result", AddressSpace::Output, dtype, 1}), 0, expand_call(function, arguments));
  });
  return builder.finish();
}

/// One copy of a function serves all its calls, of which an unrolled epilogue may hold dozens.
void define_math_function(llvm::Function& function) {
  llvm::Type* type = function.getReturnType();
  const LoopProgram routine = routine_for(
      function.getName().str(), type->isFloatTy() ? DType::Float32 : DType::Float64, function.arg_size());
  function.setName("math_" + function.getName().str());
  function.setLinkage(llvm::Function::InternalLinkage);
  function.setDoesNotThrow();
  function.setDoesNotAccessMemory();
  llvm::BasicBlock* entry = llvm::BasicBlock::Create(function.getContext(), "entry", &function);
  llvm::IRBuilder<> ir(entry);
  std::vector<llvm::Value*> slots;
  while (slots.size() < routine.buffers.size()) slots.push_back(ir.CreateAlloca(type));
  for (llvm::Argument& argument : function.args()) ir.CreateStore(&argument, slots[argument.getArgNo()]);
  const Platform platform = [&](const Instruction& buffer, std::span<llvm::Value* const>,
                                llvm::IRBuilderBase&) { return slots.at(buffer.integer); };
  ir.SetInsertPoint(emit_work_item(routine, routine.phases.front(), *entry, platform));
  ir.CreateRet(ir.CreateLoad(type, slots.back()));
}

}  // namespace

std::string entry_name(const LoopProgram& program, size_t phase) {
  return identifier(cat(program.name, "_phase", phase));
}

int64_t shared_bytes_of(const LoopProgram& program, const Phase& phase) {
  int64_t bytes = 0;
  for (const size_t number : buffers_used(program, phase)) bytes += shared_bytes_of(program.buffers[number]);
  return bytes;
}

void emit_launches(const LoopProgram& program, int architecture, LLVMModuleRef handle) {
  llvm::Module& module = *llvm::unwrap(handle);
  for (size_t phase = 0; phase < program.phases.size(); ++phase)
    emit_launch(program, program.phases[phase], entry_name(program, phase), architecture, module);
  for (llvm::Function& function : module) {
    if (function.isDeclaration() && !function.isIntrinsic()) define_math_function(function);
  }
}

}  // namespace spanlight::cuda
