// CUDA, as app/backends/registered.h lists it.
#pragma once

#include "codegen/loops/forms.h"
#include "core/runtime/backend.h"

namespace spanlight {

inline constexpr DeviceKind kCuda("cuda");

struct CudaBackend {
  static BackendInfo info() {
    return {kCuda,
            kNative,
            "CUDA",
            {"constant"},
            codegen::with_loop_forms({{"llvm", "LLVM IR", "ll"}, {"ptx", "PTX", "ptx"}})};
  }
  static BackendFunctions functions();
};

}  // namespace spanlight
