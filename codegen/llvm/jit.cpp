#include "codegen/llvm/jit.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SmallVectorMemoryBuffer.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include <atomic>
#include <mutex>

#include "core/support/error.h"

namespace spanlight::codegen {
namespace {

/// A program that runs fewer instructions is compiled without optimisation, in a fraction of the time.
constexpr double kCostWorthOptimising = 2000;

/// Leaves out strength reduction, which takes half of the compile time. The builder has hoisted the address
/// arithmetic already, and LLVM's own switch for this would hold for the whole process.
class PassFilter : public llvm::OptPassGate {
 public:
  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef name, llvm::StringRef /*unit*/) override {
    return name != "Loop Strength Reduction";
  }
};

void check(llvm::Error error) {
  if (error) fail("LLVM failed: ", llvm::toString(std::move(error)));
}

template <typename Result>
Result take(llvm::Expected<Result> result) {
  check(result.takeError());
  return std::move(*result);
}

llvm::orc::JITTargetMachineBuilder describe_machine(const Target& target) {
  [[maybe_unused]] static const bool kInitialised =
      !llvm::InitializeNativeTarget() && !llvm::InitializeNativeTargetAsmPrinter();
  auto machine = take(llvm::orc::JITTargetMachineBuilder::detectHost());
  if (target.name != machine.getCPU()) machine.setCPU(target.name).setFeatures("");
  // Position-independent code reaches its constants without a register for each address.
  machine.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  return machine;
}

std::string symbol_of(const std::string& prefix, size_t stage) { return cat(prefix, "_stage", stage); }

void fill_module(llvm::Module& module, const Program& program, const std::string& prefix,
                 const llvm::TargetMachine& machine) {
  module.setDataLayout(machine.createDataLayout());
  module.setTargetTriple(machine.getTargetTriple().str());
  for (size_t stage = 0; stage < program.stages.size(); ++stage) {
    emit_stage(program, program.stages[stage], symbol_of(prefix, stage), module);
  }
}

llvm::SmallVector<char, 0> compile(const Program& program, const std::string& prefix,
                                   llvm::orc::JITTargetMachineBuilder description,
                                   llvm::CodeGenFileType form) {
  const bool optimises = estimate_cost(program) >= kCostWorthOptimising;
  description.setCodeGenOptLevel(optimises ? llvm::CodeGenOptLevel::Default : llvm::CodeGenOptLevel::None);
  const std::unique_ptr<llvm::TargetMachine> machine = take(description.createTargetMachine());
  PassFilter filter;
  llvm::LLVMContext context;
  context.setOptPassGate(filter);
  llvm::Module module(program.name, context);
  fill_module(module, program, prefix, *machine);
  std::string complaint;
  llvm::raw_string_ostream complaints(complaint);
  if (llvm::verifyModule(module, &complaints))
    fail("The code of ", program.name, " is malformed: ", complaint);

  llvm::SmallVector<char, 0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager passes;
  require(!machine->addPassesToEmitFile(passes, stream, nullptr, form), "LLVM cannot make code for ",
          description.getCPU());
  passes.run(module);
  return code;
}

}  // namespace

struct Jit::State {
  explicit State(const Target& target)
      : machine(describe_machine(target)),
        linker(take(llvm::orc::LLJITBuilder()
                        .setJITTargetMachineBuilder(machine)
                        .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                        .create())) {}

  llvm::orc::JITTargetMachineBuilder machine;
  std::unique_ptr<llvm::orc::LLJIT> linker;
  std::mutex linking;
  std::atomic<int> programs = 0;
};

Jit::Jit(const Target& target) : state_(std::make_unique<State>(target)) {}
Jit::~Jit() = default;

std::vector<StageFunction*> Jit::load(const Program& program) {
  const std::string prefix = cat("kernel", state_->programs++);
  auto object = compile(program, prefix, state_->machine, llvm::CodeGenFileType::ObjectFile);
  const std::scoped_lock lock(state_->linking);
  check(state_->linker->addObjectFile(
      std::make_unique<llvm::SmallVectorMemoryBuffer>(std::move(object), false)));
  std::vector<StageFunction*> functions;
  for (size_t stage = 0; stage < program.stages.size(); ++stage) {
    functions.push_back(take(state_->linker->lookup(symbol_of(prefix, stage))).toPtr<StageFunction*>());
  }
  return functions;
}

std::string assembly_of(const Program& program, const Target& target) {
  const auto text =
      compile(program, program.name, describe_machine(target), llvm::CodeGenFileType::AssemblyFile);
  return {text.begin(), text.end()};
}

std::string llvm_ir_of(const Program& program, const Target& target) {
  llvm::LLVMContext context;
  llvm::Module module(program.name, context);
  fill_module(module, program, program.name, *take(describe_machine(target).createTargetMachine()));
  std::string text;
  llvm::raw_string_ostream(text) << module;
  return text;
}

}  // namespace spanlight::codegen
