#include "app/engine/modules.h"

#include <dlfcn.h>

#include <cstdlib>

#include "app/install_paths.h"
#include "core/support/error.h"

// NOLINTBEGIN(concurrency-mt-unsafe): only the engine's thread loads modules, and our other threads are idle.
namespace spanlight {
namespace {

/// OpenMP's threads spin after each of a library's kernels, LLVM's for 200 ms, on the cores that our own
/// kernels need next. This leaves them enough to bridge two calls in a row. A runtime reads its variable
/// once, and a user's own choice wins.
void shorten_openmp_spinning() {
  if (std::getenv("OMP_WAIT_POLICY")) return;
  setenv("KMP_BLOCKTIME", "100us", 0);
  setenv("GOMP_SPINCOUNT", "3000", 0);
}

}  // namespace

void* load_module(const std::string& name, const std::string& library) {
  shorten_openmp_spinning();
  void* module =
      dlopen(installed_path(cat("lib/libspanlight_", name, ".so")).c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = module ? dlsym(module, cat("spanlight_", name, "_module").c_str()) : nullptr;
  if (!entry) fail("This model needs ", library, ", which could not be loaded: ", dlerror());
  return entry;
}

}  // namespace spanlight
// NOLINTEND(concurrency-mt-unsafe)
