#include "codegen/llvm/jit.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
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
#include <map>
#include <mutex>
#include <thread>

#include "core/runtime/brief_kernels.h"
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

/// Making LLVM's description of a processor takes as long as compiling a small kernel. So each thread keeps
/// one for each level of optimisation.
class Machines {
 public:
  explicit Machines(llvm::orc::JITTargetMachineBuilder description) : description_(std::move(description)) {}

  /// Only for the calling thread.
  llvm::TargetMachine& suited_to(const LoopProgram& program) {
    const bool optimises = !is_brief(program.choices) && estimate_cost(program) >= kCostWorthOptimising;
    const auto level = optimises ? llvm::CodeGenOptLevel::Default : llvm::CodeGenOptLevel::None;
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<llvm::TargetMachine>& machine = machines_[{std::this_thread::get_id(), level}];
    if (!machine) machine = take(description_.setCodeGenOptLevel(level).createTargetMachine());
    return *machine;
  }

 private:
  std::mutex mutex_;
  llvm::orc::JITTargetMachineBuilder description_;
  std::map<std::pair<std::thread::id, llvm::CodeGenOptLevel>, std::unique_ptr<llvm::TargetMachine>> machines_;
};

/// A program as LLVM IR, and the machine that it is for.
class Translation {
 public:
  Translation(const LoopProgram& program, const std::string& name, Machines& machines)
      : module_(name, context_), machine_(&machines.suited_to(program)) {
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
    std::string bitcode;
    llvm::raw_string_ostream stream(bitcode);
    llvm::WriteBitcodeToFile(module_, stream);
    return cat(SPANLIGHT_VERSION " " LLVM_VERSION_STRING " ", machine_->getTargetCPU().str(), ' ',
               machine_->getTargetFeatureString().str(), ' ', static_cast<int>(machine_->getOptLevel()), '\n',
               bitcode);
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
  llvm::TargetMachine* machine_;
};

}  // namespace

struct Jit::State {
  State(const Target& target, KernelCache kernels)
      : machines(describe_machine(target)),
        cache(std::move(kernels)),
        linker(take(llvm::orc::LLJITBuilder()
                        .setJITTargetMachineBuilder(describe_machine(target))
                        .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                        .create())) {}

  Machines machines;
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
  Translation translation(program, name, state_->machines);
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
  Machines machines(describe_machine(target, triple));
  const std::string text =
      Translation(program, program.name, machines).compile(llvm::CodeGenFileType::AssemblyFile);
  // A pin is inline assembly without an instruction, whose marks would be half of an inner loop's lines.
  return llvm::join(llvm::split(text, "\t#APP\n\t#NO_APP\n"), "");
}

std::string llvm_ir_of(const LoopProgram& program, const Target& target) {
  Machines machines(describe_machine(target));
  return Translation(program, program.name, machines).text();
}

}  // namespace spanlight::codegen
