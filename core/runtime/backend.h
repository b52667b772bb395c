// What a backend brings to the worker, beside its BackendInfo.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/runtime/device.h"
#include "core/target/backend_info.h"
#include "core/target/patterns.h"

namespace spanlight {

struct BackendFunctions {
  /// Throws where there is no such device. Null for a backend that links a heavy library, and so is the
  /// module `libspanlight_NAME.so`, whose function `spanlight_NAME_module` is a `DeviceModule`.
  std::shared_ptr<Device> (*open)(int index) = nullptr;

  // For the native backend of a kind of device.
  /// Each such device of this machine, or one entry with the reason that it has none.
  std::vector<DeviceStatus> (*survey)() = nullptr;
  /// What code is shown for where the device is missing.
  Target (*typical_target)() = nullptr;
  /// One of its forms of code. It needs no device, and loads no driver.
  std::string (*write_code)(const KernelArtifact& kernel, std::string_view form) = nullptr;
  /// What this machine's device must do without in running a graph, as a sentence; empty where all is well.
  /// May be null, as may the next.
  std::string (*warning)(int index, const Graph& graph) = nullptr;
  /// Whether a failure has left its driver unusable until the process ends.
  bool (*needs_new_process)() = nullptr;

  /// For an offload backend: the runs of ops that it takes. This loads no library.
  const PatternTable& (*patterns)() = nullptr;
};

using DeviceModule = void(std::shared_ptr<Device>& device);

}  // namespace spanlight
