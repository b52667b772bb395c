// Compiles a device's kernels on all threads.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/runtime/device.h"

namespace spanlight::codegen {

using KernelCompiler = std::function<std::shared_ptr<const Kernel>(const KernelSource&)>;

/// What `Device::compile` gives. Several threads call `compile` at once; its first failure ends the work.
std::vector<std::shared_ptr<const Kernel>> compile_each(const std::vector<KernelSource>& sources,
                                                        ThreadPool& pool, const Device::Progress& progress,
                                                        const KernelCompiler& compile);

}  // namespace spanlight::codegen
