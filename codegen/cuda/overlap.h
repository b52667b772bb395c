// Lets a launch start while the one before it ends. At batch 1 a kernel lasts a few microseconds, so its
// start and the first touch of its weights would otherwise be much of its time.
#pragma once

#include <span>

#include "codegen/loops/program.h"

namespace llvm {
class IRBuilderBase;
class Value;
}  // namespace llvm

namespace spanlight::cuda {

inline constexpr int kFirstWithOverlap = 90;

/// The start of a launch, which asks for its inputs in the level-2 cache, waits for the launch before it, and
/// lets the next one start. `addresses` holds that of each buffer that it uses, and otherwise null.
void emit_overlap(const codegen::LoopProgram& program, const codegen::Phase& phase,
                  std::span<llvm::Value* const> addresses, llvm::IRBuilderBase& ir);

}  // namespace spanlight::cuda
