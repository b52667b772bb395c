#include "app/engine/torch_module.h"

#include "app/engine/modules.h"

namespace spanlight {

const TorchModule& torch_module() {
  static const TorchModule* const module =
      reinterpret_cast<decltype(&spanlight_torch_module)>(load_module("torch", "LibTorch"))();
  return *module;
}

}  // namespace spanlight
