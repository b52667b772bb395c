// Compiles programs with LLVM, and links them into this process with ORC.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "codegen/llvm/emitter.h"
#include "codegen/llvm/kernel_cache.h"
#include "core/target/target.h"

namespace spanlight::codegen {

/// Owns machine code, which lives as long as it does.
class Jit {
 public:
  explicit Jit(const Target& target, KernelCache cache = KernelCache());
  ~Jit();
  Jit(const Jit&) = delete;
  Jit& operator=(const Jit&) = delete;

  /// One function for each phase. Several threads may call it at once.
  std::vector<PhaseFunction*> load(const LoopProgram& program);
  /// How many of the loaded programs were not in the cache.
  int compiled_count() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The assembly that `Jit::load` would run. A target that names another kind of processor, such as
/// `neoverse-n1`, needs that kind's `triple`, and `enable_other_processors`.
std::string assembly_of(const LoopProgram& program, const Target& target, const std::string& triple = {});
/// The LLVM IR that it is made from.
std::string llvm_ir_of(const LoopProgram& program, const Target& target);

}  // namespace spanlight::codegen
