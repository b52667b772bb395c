// Tells tests where this checkout and its build are.
#pragma once

#include <string>

namespace spanlight::test {

/// The repository's root. No folder here ends in a slash.
std::string source_dir();

/// The folder of the executables.
std::string bin_dir();

/// What the FIXTURES script `stem`.py wrote. Clones share the folder, so tests only read it.
std::string fixture_dir(const std::string& stem);

/// The interpreter that has PyTorch.
std::string python_path();

}  // namespace spanlight::test
