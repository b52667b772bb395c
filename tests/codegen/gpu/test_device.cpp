// The kernel cases run on opencl:0, scheduled in turn for that device, for a large GPU and for a tiny one.
#include "tests/codegen/test_device.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include "codegen/opencl/opencl_device.h"
#include "tests/codegen/gpu/targets.h"

namespace spanlight::test {

constexpr size_t kDevices = 3;

std::shared_ptr<Device> open_test_device(uint64_t seed, const Target& /*target*/) {
  // PoCL takes long to set up its compiler again once its last context is gone.
  static const std::array<std::shared_ptr<Device>, kDevices> devices{
      open_opencl(0), open_opencl_as(0, kLargeGpu), open_opencl_as(0, kTinyGpu)};
  return devices.at(seed % devices.size());
}

uint64_t test_device_count() { return kDevices; }

uint64_t sampling_stride() {
  constexpr uint64_t kUsualStride = 41;
  const char* stride = std::getenv("SPANLIGHT_TEST_STRIDE");
  return stride != nullptr ? std::max<uint64_t>(1, std::stoull(stride)) : kUsualStride;
}

}  // namespace spanlight::test
