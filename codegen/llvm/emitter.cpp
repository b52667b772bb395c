#include "codegen/llvm/emitter.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "codegen/llvm/x86.h"
#include "core/support/error.h"

namespace spanlight::codegen {
namespace {

constexpr uint64_t kCacheLineBytes = 64;

bool is_unsigned(DType dtype) { return dtype == DType::Bool || dtype == DType::UInt8; }

class PhaseEmitter {
 public:
  PhaseEmitter(const LoopProgram& program, const std::string& name, llvm::Module& module)
      : program_(&program), module_(&module), ir_(module.getContext()), values_(program.instructions.size()) {
    auto* type = llvm::FunctionType::get(
        ir_.getVoidTy(), {ir_.getPtrTy(), ir_.getInt64Ty(), ir_.getInt64Ty(), ir_.getInt64Ty()}, false);
    function_ = llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module);
    function_->setDoesNotThrow();
    // Without it, LLVM splits 512-bit vectors on processors that prefer narrower ones.
    function_->addFnAttr("prefer-vector-width", "512");
    ir_.SetInsertPoint(new_block("entry"));
  }

  PhaseEmitter(const LoopProgram& program, llvm::BasicBlock& entry, const Platform& platform)
      : program_(&program),
        module_(entry.getModule()),
        ir_(&entry),
        function_(entry.getParent()),
        values_(program.instructions.size()),
        platform_(&platform) {}

  llvm::BasicBlock* emit_open_ended(const Block& body) {
    emit(body);
    return ir_.GetInsertBlock();
  }

  void emit_function(const Block& body) {
    emit(body);
    ir_.CreateRetVoid();
    llvm::DominatorTree dominators(*function_);
    llvm::PromoteMemToReg(variables_, dominators);
  }

 private:
  llvm::BasicBlock* new_block(const char* name) {
    return llvm::BasicBlock::Create(ir_.getContext(), name, function_);
  }

  /// Keeps the blocks in the order of the source.
  void continue_at(llvm::BasicBlock* block) {
    block->moveAfter(ir_.GetInsertBlock());
    ir_.SetInsertPoint(block);
  }

  llvm::Type* type_of(DType dtype) {
    if (dtype == DType::BFloat16) return ir_.getBFloatTy();
    if (dtype == DType::Bool) return ir_.getInt1Ty();
    if (dtype == DType::Float16) return ir_.getHalfTy();
    if (dtype == DType::Float32) return ir_.getFloatTy();
    return dtype == DType::Float64 ? ir_.getDoubleTy() : ir_.getIntNTy(8 * size_of(dtype));
  }

  llvm::Type* type_of(const Type& type) {
    return type.lanes == 1 ? type_of(type.dtype)
                           : llvm::FixedVectorType::get(type_of(type.dtype), type.lanes);
  }

  llvm::AllocaInst* on_stack(llvm::Type* type) {
    llvm::BasicBlock& entry = function_->getEntryBlock();
    return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
  }

  void emit(const Block& block) {
    for (const InstructionId id : block) {
      const Instruction& instruction = (*program_)[id];
      llvm::SmallVector<llvm::Value*, 4> operands;
      for (const InstructionId operand : instruction.operands) operands.push_back(values_[operand]);
      if (has_effect(instruction.opcode)) {
        emit_effect(id, instruction, operands);
      } else {
        values_[id] = emit_value(instruction, operands);
      }
    }
  }

  using Operands = llvm::ArrayRef<llvm::Value*>;

  void emit_effect(InstructionId id, const Instruction& instruction, Operands in) {
    switch (instruction.opcode) {
      case Opcode::Loop:
        if (instruction.kind == LoopKind::Parallel) {
          emit_loop(id, function_->getArg(1), function_->getArg(2));
        } else if (instruction.kind == LoopKind::Unrolled) {
          for (int64_t trip = 0; trip < instruction.integer; ++trip) {
            values_[id] = llvm::ConstantInt::get(type_of(instruction.type), trip);
            emit(instruction.body);
          }
        } else {
          emit_loop(id, in[0], in[1]);
        }
        break;
      case Opcode::If:
        emit_branch(instruction, in[0]);
        break;
      case Opcode::StartCopy:
      case Opcode::EndCopies:
      case Opcode::AwaitCopies:
      case Opcode::Barrier:
        (*platform_)(instruction, in, ir_);
        break;
      case Opcode::Tile:
        emit_tile(instruction, in, ir_);
        break;
      case Opcode::Write:
        ir_.CreateStore(in[1], in[0]);
        break;
      case Opcode::Prefetch:
        // The arguments say: to be read, how close to keep it from 3 down, and data rather than code.
        ir_.CreateIntrinsic(llvm::Intrinsic::prefetch, {ir_.getPtrTy()},
                            {in[0], ir_.getInt32(0), ir_.getInt32(4 - instruction.integer), ir_.getInt32(1)});
        break;
      case Opcode::Pin:
        emit_pin(in, ir_);
        break;
      default:
        emit_access(instruction, in);
    }
  }

  void emit_loop(InstructionId id, llvm::Value* begin, llvm::Value* end) {
    llvm::BasicBlock* before = ir_.GetInsertBlock();
    llvm::BasicBlock* body = new_block("loop");
    llvm::BasicBlock* after = new_block("after");
    llvm::Value* is_entered = ir_.CreateICmpSLT(begin, end);
    if (is_entered == ir_.getTrue()) {
      ir_.CreateBr(body);
    } else {
      ir_.CreateCondBr(is_entered, body, after);
    }
    continue_at(body);
    llvm::PHINode* counter = ir_.CreatePHI(begin->getType(), 2);
    values_[id] = counter;
    emit((*program_)[id].body);
    llvm::Value* next = ir_.CreateNSWAdd(counter, llvm::ConstantInt::get(begin->getType(), 1));
    counter->addIncoming(begin, before);
    counter->addIncoming(next, ir_.GetInsertBlock());
    llvm::BranchInst* latch = ir_.CreateCondBr(ir_.CreateICmpNE(next, end), body, after);
    if (platform_) keep_rolled(*latch);
    continue_at(after);
  }

  /// A GPU's schedule says which loops to unroll. Any others would only take more registers.
  void keep_rolled(llvm::BranchInst& latch) {
    llvm::LLVMContext& context = ir_.getContext();
    auto* property = llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.disable"));
    llvm::MDNode* loop = llvm::MDNode::getDistinct(context, {nullptr, property});
    loop->replaceOperandWith(0, loop);
    latch.setMetadata(llvm::LLVMContext::MD_loop, loop);
  }

  /// Gives what `access` loads, or zero where `mask` does not hold.
  llvm::Value* emit_guarded(llvm::Value* mask, llvm::function_ref<llvm::Value*()> access) {
    llvm::BasicBlock* before = ir_.GetInsertBlock();
    llvm::BasicBlock* taken = new_block("access");
    llvm::BasicBlock* after = new_block("after");
    ir_.CreateCondBr(mask, taken, after);
    continue_at(taken);
    llvm::Value* loaded = access();
    ir_.CreateBr(after);
    continue_at(after);
    if (loaded->getType()->isVoidTy()) return loaded;
    llvm::PHINode* result = ir_.CreatePHI(loaded->getType(), 2);
    result->addIncoming(llvm::Constant::getNullValue(loaded->getType()), before);
    result->addIncoming(loaded, taken);
    return result;
  }

  void emit_branch(const Instruction& instruction, llvm::Value* condition) {
    llvm::BasicBlock* taken = new_block("then");
    llvm::BasicBlock* otherwise = new_block("else");
    llvm::BasicBlock* after = new_block("after");
    ir_.CreateCondBr(condition, taken, otherwise);
    for (const auto& [block, body] :
         {std::pair{taken, &instruction.body}, {otherwise, &instruction.otherwise}}) {
      continue_at(block);
      emit(*body);
      ir_.CreateBr(after);
    }
    continue_at(after);
  }

  /// The same mask, where LLVM cannot fold it. On AVX2, LLVM 19 may fold the false lanes of a computed mask
  /// to ones whose sign bit is clear, then take those for true, and so load past the end of a buffer.
  llvm::Value* hidden(llvm::Value* mask) {
    if (platform_ || llvm::isa<llvm::Constant>(mask)) return mask;
    llvm::Type* words = mask->getType()->getWithNewType(ir_.getInt32Ty());
    llvm::Type* floats = mask->getType()->getWithNewType(ir_.getFloatTy());
    llvm::Value* fenced =
        ir_.CreateArithmeticFence(ir_.CreateBitCast(ir_.CreateSExt(mask, words), floats), floats);
    return ir_.CreateIsNeg(ir_.CreateBitCast(fenced, words));
  }

  llvm::Value* emit_access(const Instruction& instruction, Operands in) {
    llvm::Type* type = type_of(instruction.type);
    const llvm::Align alignment(std::max(size_of(instruction.type.dtype), instruction.integer));
    const bool is_load = instruction.opcode == Opcode::Load;
    llvm::Value* address = ir_.CreateGEP(type->getScalarType(), in[0], in[1]);
    llvm::Value* mask = in[2];
    const auto access = [&]() -> llvm::Value* {
      if (is_load) return ir_.CreateAlignedLoad(type, address, alignment);
      return ir_.CreateAlignedStore(in[3], address, alignment);
    };
    if (in[1]->getType()->isVectorTy()) {
      return is_load
                 ? ir_.CreateMaskedGather(type, address, alignment, mask, llvm::Constant::getNullValue(type))
                 : ir_.CreateMaskedScatter(in[3], address, alignment, mask);
    }
    if (const auto* known = llvm::dyn_cast<llvm::Constant>(mask);
        known == nullptr || !known->isAllOnesValue()) {
      if (type->isVectorTy()) {
        return is_load ? ir_.CreateMaskedLoad(type, address, alignment, hidden(mask),
                                              llvm::Constant::getNullValue(type))
                       : ir_.CreateMaskedStore(in[3], address, alignment, mask);
      }
      if (platform_) return emit_guarded(mask, access);
      // A scalar that is masked off goes to a spare slot, which needs no branch.
      address = ir_.CreateSelect(mask, address, on_stack(type));
    }
    return access();
  }

  llvm::Value* emit_buffer(int64_t number) {
    const Buffer& buffer = program_->buffers[number];
    auto* array = llvm::ArrayType::get(type_of(buffer.dtype), buffer.elements);
    if (is_on_stack(buffer)) {
      llvm::AllocaInst* scratch = on_stack(array);
      scratch->setAlignment(llvm::Align(kCacheLineBytes));
      scratch->setName(buffer.name);
      return scratch;
    }
    if (buffer.space == AddressSpace::Zeros) {
      auto* zeros =
          llvm::cast<llvm::GlobalVariable>(module_->getOrInsertGlobal(cat(buffer.name, number), array));
      const std::vector<uint8_t> bytes(buffer.fill == 0 ? 0 : buffer.elements,
                                       static_cast<uint8_t>(buffer.fill));
      zeros->setInitializer(bytes.empty() ? llvm::Constant::getNullValue(array)
                                          : llvm::ConstantDataArray::get(ir_.getContext(), bytes));
      zeros->setLinkage(llvm::GlobalValue::PrivateLinkage);
      zeros->setConstant(true);
      return zeros;
    }
    return ir_.CreateLoad(ir_.getPtrTy(),
                          ir_.CreateConstGEP1_64(ir_.getPtrTy(), function_->getArg(0), number), buffer.name);
  }

  llvm::Value* emit_constant(const Instruction& instruction) {
    llvm::Type* type = type_of(instruction.type);
    if (is_float(instruction.type.dtype)) return llvm::ConstantFP::get(type, instruction.real);
    return llvm::ConstantInt::get(type,
                                  llvm::APInt(64, instruction.integer).trunc(type->getScalarSizeInBits()));
  }

  llvm::Value* emit_lanes(const Type& type) {
    llvm::SmallVector<llvm::Constant*> numbers;
    for (int64_t lane = 0; lane < type.lanes; ++lane)
      numbers.push_back(llvm::ConstantInt::get(type_of(type.dtype), lane));
    return llvm::ConstantVector::get(numbers);
  }

  llvm::Value* emit_previous(llvm::Value* task) {
    llvm::Value* is_first = ir_.CreateICmpEQ(task, function_->getArg(1));
    return ir_.CreateSelect(is_first, function_->getArg(3), ir_.CreateSub(task, ir_.getInt64(1)));
  }

  llvm::Value* emit_slice(const Instruction& instruction, llvm::Value* vector) {
    if (instruction.type.lanes == 1) return ir_.CreateExtractElement(vector, instruction.integer);
    llvm::SmallVector<int> picked;
    for (int64_t lane = 0; lane < instruction.type.lanes; ++lane)
      picked.push_back(static_cast<int>(instruction.integer + lane));
    return ir_.CreateShuffleVector(vector, picked);
  }

  llvm::Value* emit_spread(const Instruction& instruction, llvm::Value* vector) {
    const int64_t run = (*program_)[instruction.operands[1]].integer;
    llvm::SmallVector<int> picked;
    for (int64_t lane = 0; lane < instruction.type.lanes; ++lane)
      picked.push_back(static_cast<int>((lane / run * run) + instruction.integer));
    return ir_.CreateShuffleVector(vector, picked);
  }

  llvm::Value* emit_zip(const Instruction& instruction, Operands in) {
    const int64_t lanes = instruction.type.lanes;
    llvm::SmallVector<int> picked;
    for (int64_t lane = 0; lane < lanes; ++lane)
      picked.push_back(static_cast<int>(instruction.integer + (lane / 2) + (lane % 2 * lanes)));
    return ir_.CreateShuffleVector(in[0], in[1], picked);
  }

  llvm::Value* emit_cast(llvm::Value* x, DType from, const Type& to) {
    llvm::Type* type = type_of(to);
    if (is_float(to.dtype)) {
      if (is_float(from)) return ir_.CreateFPCast(x, type);
      return is_unsigned(from) ? ir_.CreateUIToFP(x, type) : ir_.CreateSIToFP(x, type);
    }
    if (!is_float(from)) return ir_.CreateIntCast(x, type, !is_unsigned(from));
    // Narrow types wrap, as they do in PyTorch. Freezing keeps an overflow from undoing a bounds check.
    const DType wide = to.dtype == DType::Int64 || to.dtype == DType::UInt8 ? DType::Int64 : DType::Int32;
    return ir_.CreateTrunc(ir_.CreateFreeze(ir_.CreateFPToSI(x, type_of({wide, to.lanes}))), type);
  }

  llvm::Value* emit_call(const Instruction& instruction, Operands in) {
    llvm::Type* scalar = type_of(instruction.type.dtype);
    const llvm::SmallVector<llvm::Type*> parameters(in.size(), scalar);
    const llvm::FunctionCallee callee =
        module_->getOrInsertFunction(instruction.name, llvm::FunctionType::get(scalar, parameters, false));
    if (instruction.type.lanes == 1) return ir_.CreateCall(callee, in);

    // A loop over the lanes, since an unrolled epilogue would otherwise hold hundreds of calls.
    llvm::BasicBlock* before = ir_.GetInsertBlock();
    llvm::BasicBlock* body = new_block("lanes");
    llvm::BasicBlock* after = new_block("after");
    ir_.CreateBr(body);
    continue_at(body);
    llvm::PHINode* lane = ir_.CreatePHI(ir_.getInt64Ty(), 2);
    llvm::PHINode* earlier = ir_.CreatePHI(in[0]->getType(), 2);
    llvm::SmallVector<llvm::Value*> arguments;
    for (llvm::Value* vector : in) arguments.push_back(ir_.CreateExtractElement(vector, lane));
    llvm::Value* result = ir_.CreateInsertElement(earlier, ir_.CreateCall(callee, arguments), lane);
    llvm::Value* next = ir_.CreateAdd(lane, ir_.getInt64(1));
    lane->addIncoming(ir_.getInt64(0), before);
    lane->addIncoming(next, body);
    earlier->addIncoming(in[0], before);
    earlier->addIncoming(result, body);
    ir_.CreateCondBr(ir_.CreateICmpNE(next, ir_.getInt64(instruction.type.lanes)), body, after);
    continue_at(after);
    return result;
  }

  llvm::Value* emit_value(const Instruction& instruction, Operands in) {
    const Type& type = instruction.type;
    const DType from = in.empty() ? type.dtype : (*program_)[instruction.operands[0]].type.dtype;
    // Each of these picks among the forms for floats, signed integers and unsigned ones.
    const auto pick = [&](auto real, auto with_sign, auto without) {
      if (is_float(from)) return real;
      return is_unsigned(from) ? without : with_sign;
    };
    using Binary = llvm::Instruction::BinaryOps;
    using Predicate = llvm::CmpInst::Predicate;
    const auto binary = [&](Binary operation) { return ir_.CreateBinOp(operation, in[0], in[1]); };
    const auto compare = [&](Predicate predicate) { return ir_.CreateCmp(predicate, in[0], in[1]); };
    const auto intrinsic = [&](llvm::Intrinsic::ID id) {
      return ir_.CreateIntrinsic(id, {type_of(type)}, in);
    };
    using enum Opcode;
    // clang-format off
    switch (instruction.opcode) {
      case Constant: return emit_constant(instruction);
      case Buffer: return platform_ ? (*platform_)(instruction, in, ir_) : emit_buffer(instruction.integer);
      case Group: case Item: case Mma: case Shuffle: return (*platform_)(instruction, in, ir_);
      case Previous: return emit_previous(in[0]);
      case Lanes: return emit_lanes(type);
      case Splat: return ir_.CreateVectorSplat(type.lanes, in[0]);
      case Spread: return emit_spread(instruction, in[0]);
      case Zip: return emit_zip(instruction, in);
      case Slice: return emit_slice(instruction, in[0]);
      case Any: return ir_.CreateOrReduce(in[0]);
      case Cast: return emit_cast(in[0], from, type);
      case Bitcast: return ir_.CreateBitCast(in[0], type_of(type));
      case Add: return binary(pick(Binary::FAdd, Binary::Add, Binary::Add));
      case Subtract: return binary(pick(Binary::FSub, Binary::Sub, Binary::Sub));
      case Multiply: return binary(pick(Binary::FMul, Binary::Mul, Binary::Mul));
      case Divide: return binary(pick(Binary::FDiv, Binary::SDiv, Binary::UDiv));
      case Remainder: return binary(pick(Binary::FRem, Binary::SRem, Binary::URem));
      case Quotient: return binary(Binary::UDiv);
      case Modulo: return binary(Binary::URem);
      case MultiplyAdd: return intrinsic(llvm::Intrinsic::fmuladd);
      case Negate: return ir_.CreateFNeg(in[0]);
      case Abs: return intrinsic(llvm::Intrinsic::fabs);
      case Sqrt: return intrinsic(llvm::Intrinsic::sqrt);
      case Floor: return intrinsic(llvm::Intrinsic::floor);
      case Ceil: return intrinsic(llvm::Intrinsic::ceil);
      case Truncate: return intrinsic(llvm::Intrinsic::trunc);
      case Round: return intrinsic(llvm::Intrinsic::nearbyint);
      case And: return binary(Binary::And);
      case Or: return binary(Binary::Or);
      case Xor: return binary(Binary::Xor);
      case ShiftLeft: return binary(Binary::Shl);
      case ShiftRight: return binary(is_unsigned(from) ? Binary::LShr : Binary::AShr);
      case Equal: return compare(pick(Predicate::FCMP_OEQ, Predicate::ICMP_EQ, Predicate::ICMP_EQ));
      case NotEqual: return compare(pick(Predicate::FCMP_UNE, Predicate::ICMP_NE, Predicate::ICMP_NE));
      case Less: return compare(pick(Predicate::FCMP_OLT, Predicate::ICMP_SLT, Predicate::ICMP_ULT));
      case LessEqual: return compare(pick(Predicate::FCMP_OLE, Predicate::ICMP_SLE, Predicate::ICMP_ULE));
      case Select: return ir_.CreateSelect(in[0], in[1], in[2]);
      case Call: return emit_call(instruction, in);
      case Dot: return emit_dot(instruction, in, ir_);
      case Offset: return ir_.CreateGEP(type_of(type.dtype), in[0], in[1]);
      case Load: return emit_access(instruction, in);
      case Variable: return variables_.emplace_back(on_stack(type_of(type)));
      case Read: return ir_.CreateLoad(type_of(type), in[0]);
      case Store: case Prefetch: case Tile: case StartCopy: case EndCopies: case AwaitCopies: case Barrier:
      case Pin: case Write: case Loop: case If: break;
    }
    // clang-format on
    fail("An instruction of ", program_->name, " has no value");
  }

  const LoopProgram* program_;
  llvm::Module* module_;
  llvm::IRBuilder<> ir_;
  llvm::Function* function_ = nullptr;
  std::vector<llvm::Value*> values_;
  std::vector<llvm::AllocaInst*> variables_;
  /// Null for the host.
  const Platform* platform_ = nullptr;
};

}  // namespace

void emit_phase(const LoopProgram& program, const Phase& phase, const std::string& name,
                llvm::Module& module) {
  PhaseEmitter(program, name, module).emit_function(phase.body);
}

llvm::BasicBlock* emit_work_item(const LoopProgram& program, const Phase& phase, llvm::BasicBlock& entry,
                                 const Platform& platform) {
  return PhaseEmitter(program, entry, platform).emit_open_ended(phase.body);
}

}  // namespace spanlight::codegen
