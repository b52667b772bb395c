// oneDNN, as app/backends/registered.h lists it.
#pragma once

#include "core/runtime/backend.h"

namespace spanlight {

inline constexpr Backend kDnnl("dnnl");

struct DnnlBackend {
  static BackendInfo info() { return {kCpu, kDnnl, "oneDNN"}; }
  static BackendFunctions functions();
};

}  // namespace spanlight
