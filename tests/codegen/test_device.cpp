// The kernel cases run on the CPU, all of them.
#include "tests/codegen/test_device.h"

#include "codegen/llvm/cpu_device.h"

namespace spanlight::test {

std::shared_ptr<Device> open_test_device(uint64_t /*seed*/, const Target& target) {
  return make_cpu_device(target);
}

bool is_sampled(uint64_t /*seed*/) { return true; }

}  // namespace spanlight::test
