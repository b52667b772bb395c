// Compiles a device's kernels on all threads.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/runtime/device.h"

namespace spanlight::codegen {

using KernelCompiler = std::function<std::shared_ptr<const Kernel>(KernelArtifact&)>;

/// What `Device::load` gives. Several threads call `compile` at once; its first failure ends the work.
std::vector<std::shared_ptr<const Kernel>> compile_each(std::span<KernelArtifact> artifacts, ThreadPool& pool,
                                                        const Device::Progress& progress,
                                                        const KernelCompiler& compile);

}  // namespace spanlight::codegen
