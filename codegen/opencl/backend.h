// OpenCL, as app/backends/registered.h lists it.
#pragma once

#include "codegen/loops/forms.h"
#include "core/runtime/backend.h"

namespace spanlight {

inline constexpr DeviceKind kOpenCl("opencl");

struct OpenClBackend {
  static BackendInfo info() {
    return {kOpenCl, kNative, "OpenCL", {"constant"}, codegen::with_loop_forms({{"opencl", "OpenCL", "cl"}})};
  }
  static BackendFunctions functions();
};

}  // namespace spanlight
