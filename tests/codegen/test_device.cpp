// The kernel cases run on the CPU, all of them.
#include "tests/codegen/test_device.h"

#include "codegen/llvm/cpu_device.h"
#include "tests/codegen/kernel_case.h"

namespace spanlight::test {

std::shared_ptr<Device> open_test_device(uint64_t /*seed*/, const Target& target) {
  return make_cpu_device(target);
}

uint64_t test_device_count() { return test_targets().size(); }

uint64_t sampling_stride() { return 1; }

}  // namespace spanlight::test
