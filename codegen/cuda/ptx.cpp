#include "codegen/cuda/ptx.h"

// LLVM's C interface does all that is needed here, and compiles in a fraction of the time.
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <algorithm>
#include <mutex>

#include "codegen/cuda/architecture.h"
#include "codegen/cuda/nvptx_module.h"
#include "codegen/cuda/overlap.h"

namespace spanlight::cuda {
namespace {

using namespace codegen;

constexpr const char* kTriple = "nvptx64-nvidia-cuda";
/// Enough to fold the indices of unrolled loops and to prove the alignments that wide loads need. Nothing
/// here moves code between loops, which is the schedule's business.
constexpr const char* kPasses =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,infer-alignment,simplifycfg),globaldce";

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

std::string take(char* message) {
  const Owned<char> owned(message, LLVMDisposeMessage);
  return owned ? owned.get() : "";
}

LLVMTargetMachineRef make_machine(int architecture) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  // With no feature named, LLVM picks the oldest PTX that has the architecture, which the most drivers read.
  // Shuffles and Turing's tensor instructions need a later one than the older architectures would get,
  // and so does Hopper's prefetch.
  const char* features = architecture >= kFirstWithOverlap ? "+ptx80" : "";
  if (architecture <= kFirstWithMma) features = "+ptx65";
  return LLVMCreateTargetMachine(LLVMGetTargetFromName("nvptx64"), kTriple, cat("sm_", architecture).c_str(),
                                 features, LLVMCodeGenLevelDefault, LLVMRelocDefault, LLVMCodeModelDefault);
}

class Compilation {
 public:
  Compilation(const LoopProgram& program, int architecture)
      : machine_(make_machine(architecture), LLVMDisposeTargetMachine),
        context_(LLVMContextCreate(), LLVMContextDispose),
        module_(LLVMModuleCreateWithNameInContext(program.name.c_str(), context_.get()), LLVMDisposeModule) {
    const Owned<LLVMOpaqueTargetData> layout(LLVMCreateTargetDataLayout(machine_.get()),
                                             LLVMDisposeTargetData);
    LLVMSetModuleDataLayout(module_.get(), layout.get());
    LLVMSetTarget(module_.get(), kTriple);
    emit_launches(program, architecture, module_.get());
    char* message = nullptr;
    const bool is_malformed = LLVMVerifyModule(module_.get(), LLVMReturnStatusAction, &message) != 0;
    require(!is_malformed, "The code of ", program.name, " is malformed: ", take(message));
    simplify();
  }

  std::string llvm_ir() const { return take(LLVMPrintModuleToString(module_.get())); }

  std::string ptx() && {
    char* message = nullptr;
    LLVMMemoryBufferRef buffer = nullptr;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine_.get(), module_.get(), LLVMAssemblyFile, &message,
                                            &buffer))
      fail("LLVM cannot make PTX: ", take(message));
    const Owned<LLVMOpaqueMemoryBuffer> owned(buffer, LLVMDisposeMemoryBuffer);
    return {LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
  }

 private:
  void simplify() {
    const Owned<LLVMOpaquePassBuilderOptions> options(LLVMCreatePassBuilderOptions(),
                                                      LLVMDisposePassBuilderOptions);
    if (LLVMErrorRef error = LLVMRunPasses(module_.get(), kPasses, machine_.get(), options.get()))
      fail("LLVM failed: ", Owned<char>(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage).get());
  }

  Owned<LLVMOpaqueTargetMachine> machine_;
  Owned<LLVMOpaqueContext> context_;
  Owned<LLVMOpaqueModule> module_;
};

/// A scratch buffer for each of the program's after its output, so that the two number them alike.
std::vector<Scratch> scratch_of(const LoopProgram& program) {
  std::vector<Scratch> scratch;
  bool is_past_output = false;
  for (size_t number = 0; number < program.buffers.size(); ++number) {
    const Buffer& buffer = program.buffers[number];
    const bool is_record = std::any_of(program.checks.begin(), program.checks.end(),
                                       [&](const IndexCheck& check) { return check.buffer == number; });
    if (is_past_output)
      scratch.push_back({buffer.space == AddressSpace::Temporary ? buffer.bytes() : 0, is_record});
    is_past_output = is_past_output || buffer.space == AddressSpace::Output;
  }
  return scratch;
}

}  // namespace

PtxKernel compile_to_ptx(const LoopProgram& program, int architecture) {
  PtxKernel kernel{program.name, Compilation(program, architecture).ptx(), {}, scratch_of(program)};
  for (size_t index = 0; index < program.phases.size(); ++index) {
    const Phase& phase = program.phases[index];
    kernel.launches.push_back({entry_name(program, index), phase.tasks, phase.group_size,
                               parameters_of(program, phase), shared_bytes_of(program, phase),
                               architecture >= kFirstWithOverlap});
  }
  return kernel;
}

std::string llvm_ir_of(const LoopProgram& program, int architecture) {
  return Compilation(program, architecture).llvm_ir();
}

}  // namespace spanlight::cuda
