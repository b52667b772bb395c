#include "app/install_paths.h"

#include <filesystem>

namespace spanlight {

std::string installed_path(const std::string& relative) {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / relative;
}

std::string worker_path() { return installed_path("bin/spanlight-worker"); }

std::string portable_worker_path() {
  return installed_path("share/spanlight/spanlight-worker-linux-x86_64.tar.gz");
}

}  // namespace spanlight
