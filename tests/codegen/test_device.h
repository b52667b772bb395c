// Where a test program runs its kernel cases. Each program defines these two functions.
#pragma once

#include <cstdint>
#include <memory>

#include "core/runtime/device.h"

namespace spanlight::test {

/// `target` is the CPU that the case has packed its operands for.
std::shared_ptr<Device> open_test_device(uint64_t seed, const Target& target);
/// Whether the case with this seed is compared with LibTorch. A device that compiles slowly takes only some.
bool is_sampled(uint64_t seed);

}  // namespace spanlight::test
