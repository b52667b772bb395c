// Where a test program runs its kernel cases. Each program defines these functions.
#pragma once

#include <cstdint>
#include <memory>

#include "core/runtime/device.h"

namespace spanlight::test {

/// `target` is the CPU that the case has packed its operands for.
std::shared_ptr<Device> open_test_device(uint64_t seed, const Target& target);
/// The devices that consecutive seeds take turns at.
uint64_t test_device_count();
/// One seed in so many is always compared with LibTorch; see sampling.h for the others.
uint64_t sampling_stride();

}  // namespace spanlight::test
