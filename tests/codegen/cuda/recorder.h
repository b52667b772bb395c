// Writes the comparison cases as a kit that runs without the compiler.
#pragma once

#include <string>

namespace spanlight::test {

/// Writes a folder for each case, with its PTX, plan, inputs and the CPU's outputs, and `cases.txt`.
void record_cases(const std::string& folder, int architecture);

/// Writes the cases under `folder`/cases, and beside them the sources and the script that replay them.
void write_kit(const std::string& folder, int architecture);

}  // namespace spanlight::test
