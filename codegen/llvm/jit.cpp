#include "codegen/llvm/jit.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/MemoryBuffer.h>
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

llvm::orc::JITTargetMachineBuilder describe_machine(const Target& target, const std::string& triple = {}) {
  [[maybe_unused]] static const bool kInitialised =
      !llvm::InitializeNativeTarget() && !llvm::InitializeNativeTargetAsmPrinter();
  auto machine = take(llvm::orc::JITTargetMachineBuilder::detectHost());
  if (!triple.empty()) machine.getTargetTriple() = llvm::Triple(triple);
  if (target.name != machine.getCPU()) machine.setCPU(target.name).setFeatures("");
  // Position-independent code reaches its constants without a register for each address.
  machine.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  return machine;
}

std::string symbol_of(const std::string& prefix, size_t phase) { return cat(prefix, "_phase", phase); }

/// A program as LLVM IR, and the machine that it is for.
class Translation {
 public:
  Translation(const LoopProgram& program, const std::string& name,
              llvm::orc::JITTargetMachineBuilder description)
      : module_(name, context_) {
    const bool optimises = estimate_cost(program) >= kCostWorthOptimising;
    description.setCodeGenOptLevel(optimises ? llvm::CodeGenOptLevel::Default : llvm::CodeGenOptLevel::None);
    machine_ = take(description.createTargetMachine());
    context_.setOptPassGate(filter_);
    module_.setDataLayout(machine_->createDataLayout());
    module_.setTargetTriple(machine_->getTargetTriple().str());
    for (size_t phase = 0; phase < program.phases.size(); ++phase)
      emit_phase(program, program.phases[phase], symbol_of(name, phase), module_);
    std::string complaint;
    llvm::raw_string_ostream complaints(complaint);
    if (llvm::verifyModule(module_, &complaints))
      fail("The code of ", program.name, " is malformed: ", complaint);
  }

  std::string text() const {
    std::string text;
    llvm::raw_string_ostream(text) << module_;
    return text;
  }

  /// All that the machine code depends on. It holds the IR itself, so no change of a schedule can go unseen.
  std::string recipe() const {
    return cat(SPANLIGHT_VERSION " " LLVM_VERSION_STRING " ", machine_->getTargetCPU().str(), ' ',
               machine_->getTargetFeatureString().str(), ' ', static_cast<int>(machine_->getOptLevel()), '\n',
               text());
  }

  std::string compile(llvm::CodeGenFileType form) && {
    llvm::SmallString<0> code;
    llvm::raw_svector_ostream stream(code);
    llvm::legacy::PassManager passes;
    require(!machine_->addPassesToEmitFile(passes, stream, nullptr, form), "LLVM cannot make code for ",
            machine_->getTargetCPU().str());
    passes.run(module_);
    return code.str().str();
  }

 private:
  PassFilter filter_;
  llvm::LLVMContext context_;
  llvm::Module module_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace

struct Jit::State {
  State(const Target& target, KernelCache kernels)
      : machine(describe_machine(target)),
        cache(std::move(kernels)),
        linker(take(llvm::orc::LLJITBuilder()
                        .setJITTargetMachineBuilder(machine)
                        .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                        .create())) {}

  llvm::orc::JITTargetMachineBuilder machine;
  KernelCache cache;
  std::unique_ptr<llvm::orc::LLJIT> linker;
  std::mutex linking;
  int libraries = 0;
  std::atomic<int> compiled = 0;
};

Jit::Jit(const Target& target, KernelCache cache)
    : state_(std::make_unique<State>(target, std::move(cache))) {}
Jit::~Jit() = default;

int Jit::compiled_count() const { return state_->compiled; }

std::vector<PhaseFunction*> Jit::load(const LoopProgram& program) {
  // Equal code has one name in every model, and so each program is a library of its own.
  const std::string name = "kernel";
  Translation translation(program, name, state_->machine);
  const std::string recipe = translation.recipe();
  std::optional<std::string> object = state_->cache.find(recipe);
  if (!object) {
    object = std::move(translation).compile(llvm::CodeGenFileType::ObjectFile);
    state_->cache.store(recipe, *object);
    ++state_->compiled;
  }
  const std::scoped_lock lock(state_->linking);
  llvm::Expected<llvm::orc::JITDylib&> library =
      state_->linker->createJITDylib(cat(name, state_->libraries++));
  check(library.takeError());
  check(state_->linker->addObjectFile(*library, llvm::MemoryBuffer::getMemBufferCopy(*object)));
  std::vector<PhaseFunction*> functions;
  for (size_t phase = 0; phase < program.phases.size(); ++phase) {
    functions.push_back(
        take(state_->linker->lookup(*library, symbol_of(name, phase))).toPtr<PhaseFunction*>());
  }
  return functions;
}

std::string assembly_of(const LoopProgram& program, const Target& target, const std::string& triple) {
  return Translation(program, program.name, describe_machine(target, triple))
      .compile(llvm::CodeGenFileType::AssemblyFile);
}

std::string llvm_ir_of(const LoopProgram& program, const Target& target) {
  return Translation(program, program.name, describe_machine(target)).text();
}

}  // namespace spanlight::codegen
