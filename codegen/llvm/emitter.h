// Translates the loop IR into LLVM IR, one instruction at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "codegen/loops/program.h"

namespace llvm {
class Module;
}

namespace spanlight::codegen {

/// Runs the tasks [begin, end) of one stage. `buffers` has an entry for each buffer of the program, of which
/// the private ones and the zeros are not read.
using StageFunction = void(std::byte* const* buffers, int64_t begin, int64_t end);

/// Adds a `StageFunction` called `name` to `module`.
void emit_stage(const Program& program, const Stage& stage, const std::string& name, llvm::Module& module);

}  // namespace spanlight::codegen
