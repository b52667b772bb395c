// Settles a GPU schedule's closest choices by timing them on the device, once for each kernel and kind of
// device.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "codegen/llvm/kernel_cache.h"
#include "core/runtime/device.h"

namespace spanlight::codegen {

struct TuningSite {
  DeviceQueue& queue;
  /// What tells the device from one that would time kernels otherwise.
  std::string description;
  /// Where the winners are kept.
  KernelCache cache;
};

using CompileAll = std::function<std::vector<std::shared_ptr<const Kernel>>(std::span<KernelArtifact>)>;

/// False where SPANLIGHT_GPU_TUNING is `off`.
bool is_tuning_wanted();

/// Puts the winners in the kernels' plans. A choice that a plan already has stays.
void tune_kernels(std::span<KernelArtifact> artifacts, const TuningSite& site, ThreadPool& pool,
                  const CompileAll& compile);

}  // namespace spanlight::codegen
