#include "app/engine/torch_module.h"

#include <dlfcn.h>

#include "app/install_paths.h"
#include "core/support/error.h"

namespace spanlight {

const TorchModule& torch_module() {
  static const TorchModule* const module = [] {
    void* library = dlopen(installed_path("lib/libspanlight_torch.so").c_str(), RTLD_LAZY | RTLD_LOCAL);
    void* entry = library ? dlsym(library, "spanlight_torch_module") : nullptr;
    if (!entry) fail("This model needs LibTorch, which could not be loaded: ", dlerror());
    return reinterpret_cast<decltype(&spanlight_torch_module)>(entry)();
  }();
  return *module;
}

}  // namespace spanlight
