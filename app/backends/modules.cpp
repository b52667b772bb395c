#include "app/backends/modules.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>

#include "app/install_paths.h"
#include "core/runtime/default_threads.h"
#include "core/support/error.h"

// NOLINTBEGIN(concurrency-mt-unsafe): only the session's thread loads modules, and our other threads are
// idle.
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
  // LLVM's OpenMP aborts on a value that we only warn of.
  if (!openmp_threads_warning().empty()) unsetenv("OMP_NUM_THREADS");
  const std::string path = installed_path(cat("lib/libspanlight_", name, ".so"));
  require(access(path.c_str(), F_OK) == 0, "This needs ", library,
          ", which the portable worker leaves out. Install Spanlight's conda package on the machine that "
          "runs the model, with its "
          "spanlight-worker on the PATH or linked in ~/.local/bin: `packaging/dev package` in a checkout "
          "builds it.");
  void* module = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = module ? dlsym(module, cat("spanlight_", name, "_module").c_str()) : nullptr;
  if (!entry) fail("This model needs ", library, ", which could not be loaded: ", dlerror());
  return entry;
}

}  // namespace spanlight
// NOLINTEND(concurrency-mt-unsafe)
