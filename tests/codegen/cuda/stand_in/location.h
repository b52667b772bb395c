// Where the build puts the stand-in for NVIDIA's driver.
#pragma once

#include <dlfcn.h>

#include "core/support/error.h"
#include "tests/codegen/cuda/stand_in/controls.h"
#include "tests/support/paths.h"

namespace spanlight::test {

inline std::string stand_in_folder() { return bin_dir() + "/../stand_in"; }
inline std::string stand_in_library() { return stand_in_folder() + "/libcuda.so.1"; }

inline stand_in::Controls& load_stand_in() {
  void* library = dlopen(stand_in_library().c_str(), RTLD_NOW);
  require(library != nullptr, "The stand-in is not built.");
  return *reinterpret_cast<decltype(&stand_in_controls)>(dlsym(library, "stand_in_controls"))();
}

}  // namespace spanlight::test
