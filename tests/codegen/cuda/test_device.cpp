// The kernel cases run on the stand-in, in turn as a large Hopper, a small Turing, and a Pascal, which has no
// tensor cores.
#include "tests/codegen/test_device.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include "codegen/cuda/cuda_device.h"
#include "tests/codegen/cuda/stand_in/location.h"

namespace spanlight::test {
namespace {

constexpr size_t kDevices = 3;

std::shared_ptr<Device> open_as(int capability, int multiprocessors) {
  stand_in::Controls& controls = load_stand_in();
  controls.capability = capability;
  controls.multiprocessors = multiprocessors;
  std::shared_ptr<Device> device = open_cuda_device(0, stand_in_library());
  controls.capability = 90;
  return device;
}

}  // namespace

std::shared_ptr<Device> open_test_device(uint64_t seed, const Target& /*target*/) {
  static const std::array<std::shared_ptr<Device>, kDevices> devices{open_as(90, 132), open_as(75, 1),
                                                                     open_as(61, 8)};
  return devices.at(seed % devices.size());
}

uint64_t test_device_count() { return kDevices; }

uint64_t sampling_stride() {
  constexpr uint64_t kUsualStride = 7;
  const char* stride = std::getenv("SPANLIGHT_TEST_STRIDE");
  return stride != nullptr ? std::max<uint64_t>(1, std::stoull(stride)) : kUsualStride;
}

}  // namespace spanlight::test
