// Where the build puts the stand-in for NVIDIA's driver.
#pragma once

#include "tests/support/paths.h"

namespace spanlight::test {

inline std::string stand_in_folder() { return bin_dir() + "/../stand_in"; }
inline std::string stand_in_library() { return stand_in_folder() + "/libcuda.so.1"; }

}  // namespace spanlight::test
