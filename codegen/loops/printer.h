// The loop IR as text for people.
#pragma once

#include <string>

#include "codegen/loops/program.h"

namespace spanlight::codegen {

/// `f32x16`, or `f32*` for a pointer.
std::string to_string(const Type& type);
std::string to_string(const LoopProgram& program);

}  // namespace spanlight::codegen
