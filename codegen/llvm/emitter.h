// Translates the loop IR into LLVM IR, one instruction at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "codegen/loops/program.h"

namespace llvm {
class BasicBlock;
class IRBuilderBase;
class Module;
class Value;
}  // namespace llvm

namespace spanlight::codegen {

/// Only small private buffers lie on the stack, whose size is not ours to choose.
inline bool is_on_stack(const Buffer& buffer) {
  constexpr int64_t kMostBytes = 4096;
  return buffer.space == AddressSpace::Private && buffer.bytes() <= kMostBytes;
}

/// Whether each thread needs memory of its own for it.
inline bool is_in_thread_memory(const Buffer& buffer) {
  return buffer.space == AddressSpace::Kept ||
         (buffer.space == AddressSpace::Private && !is_on_stack(buffer));
}

/// Runs the tasks [begin, end) of one phase. `buffers` has an entry for each buffer of the program, of which
/// the zeros and those on the stack are not read. Each thread needs its own private and kept ones. `previous`
/// is the last task that ran with those, or -1.
using PhaseFunction = void(std::byte* const* buffers, int64_t begin, int64_t end, int64_t previous);

/// Adds a `PhaseFunction` called `name` to `module`.
void emit_phase(const LoopProgram& program, const Phase& phase, const std::string& name,
                llvm::Module& module);

/// Emits the instructions that each GPU spells in its own way: Buffer, Group, Item, Barrier, Mma, Shuffle and
/// copies.
using Platform = std::function<llvm::Value*(const Instruction&, std::span<llvm::Value* const> operands,
                                            llvm::IRBuilderBase&)>;

/// Writes what one work-item of a launch does, from the end of a function's `entry` on. Gives the last block,
/// which the caller must end. Variables are left on the stack.
llvm::BasicBlock* emit_work_item(const LoopProgram& program, const Phase& phase, llvm::BasicBlock& entry,
                                 const Platform& platform);

}  // namespace spanlight::codegen
