// The one place where devices and backends are registered.
#pragma once

#include <tuple>

#include "codegen/cuda/backend.h"
#include "codegen/llvm/backend.h"
#include "codegen/offload/dnnl/backend.h"
#include "codegen/opencl/backend.h"

namespace spanlight {

/// Each has an inline `info()`, which needs nothing to be linked, and `functions()`, which only the worker
/// calls.
using RegisteredBackends = std::tuple<CpuBackend, OpenClBackend, CudaBackend, DnnlBackend>;

}  // namespace spanlight
