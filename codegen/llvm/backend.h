// The CPU, as app/backends/registered.h lists it.
#pragma once

#include "codegen/loops/forms.h"
#include "core/runtime/backend.h"

namespace spanlight {

struct CpuBackend {
  static BackendInfo info() {
    return {kCpu,
            kNative,
            "CPU",
            {},
            codegen::with_loop_forms({{"llvm", "LLVM IR", "ll"}, {"asm", "Assembly", "s"}})};
  }
  static BackendFunctions functions();
};

}  // namespace spanlight
