#include "app/backends/torch_module.h"

#include "app/backends/modules.h"
#include "core/runtime/default_threads.h"

namespace spanlight {

const TorchModule& torch_module() {
  static const TorchModule* const module = [] {
    const TorchModule* loaded =
        reinterpret_cast<decltype(&spanlight_torch_module)>(load_module("torch", "LibTorch"))();
    // LibTorch also computes as a model is read and converted, before any run has told it a number.
    loaded->runtime->set_threads(default_threads());
    return loaded;
  }();
  return *module;
}

}  // namespace spanlight
