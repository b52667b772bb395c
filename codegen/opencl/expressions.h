// How OpenCL C spells the types and the arithmetic of the loop IR.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/loops/program.h"

namespace spanlight::codegen::opencl {

/// A float16 is carried as its bits, since arithmetic on it is an extension.
std::string type_name(DType dtype);
/// The functions that casts from and to float16 call.
std::string_view float16_functions();

std::string literal(const Instruction& constant);
/// An instruction that only computes, on operands of which the first has the dtype `from`.
std::string expression(const Instruction& instruction, DType from, const std::vector<std::string>& operands);

}  // namespace spanlight::codegen::opencl
