// Compiles programs with LLVM, and links them into this process with ORC.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "codegen/llvm/emitter.h"
#include "core/runtime/target.h"

namespace spanlight::codegen {

/// Owns machine code, which lives as long as it does.
class Jit {
 public:
  explicit Jit(const Target& target);
  ~Jit();
  Jit(const Jit&) = delete;
  Jit& operator=(const Jit&) = delete;

  /// One function for each stage. Several threads may call it at once.
  std::vector<StageFunction*> load(const Program& program);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The assembly that `Jit::load` would run.
std::string assembly_of(const Program& program, const Target& target);
/// The LLVM IR that it is made from.
std::string llvm_ir_of(const Program& program, const Target& target);

}  // namespace spanlight::codegen
