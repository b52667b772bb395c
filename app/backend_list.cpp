#include "app/backend_list.h"

#include "app/backends/registered.h"

namespace spanlight {

const std::vector<BackendInfo>& all_backends() {
  static const auto all = std::apply(
      [](auto... backend) {
        return std::vector<BackendInfo>{backend.info()..., {kCpu, kLibTorch, "LibTorch"}};
      },
      RegisteredBackends{});
  return all;
}

}  // namespace spanlight
