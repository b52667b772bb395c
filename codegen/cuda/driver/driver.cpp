#include "codegen/cuda/driver/driver.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>

namespace spanlight::cuda {
namespace {

/// It is never closed, since the driver leaves threads and exit handlers behind.
void* open_library(const std::string& name) {
  void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail("NVIDIA's driver is not installed, or cannot be loaded (", dlerror(), ").");
  return library;
}

/// It is the process's state, as the driver's own is.
std::atomic<bool>& fatal_failure() {
  static std::atomic<bool> has_happened = false;
  return has_happened;
}

}  // namespace

bool has_failed_fatally() { return fatal_failure(); }

Result note_if_fatal(Result result) {
  // A contained error; a kernel's bad address, timeout, assertion, stack, instruction, alignment, address
  // space, program counter, other exception or leak; and the ends of an MPS client and of an external device.
  static constexpr std::array kFatal{226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
  if (std::ranges::count(kFatal, static_cast<int>(result)) > 0) fatal_failure() = true;
  return result;
}

Driver::Driver(const std::string& library) : library_(open_library(library)) {
  const Result result = initialise.attempt(0);
  if (result != Result::Success) fail("NVIDIA's driver does not start: ", initialise.describe(result));
  constexpr int kFirstWithOverlapInGraphs = 12030;
  int number = 0;
  version(&number);
  if (number >= kFirstWithOverlapInGraphs) launch_with_attributes.emplace(*this, "cuLaunchKernelEx");
}

void* Driver::find(const char* symbol) const {
  void* address = dlsym(library_, symbol);
  require(address != nullptr, "NVIDIA's driver lacks ", symbol,
          ". Spanlight needs one for CUDA 11.4 or later.");
  return address;
}

std::string Driver::explain(Result result) const {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (error_name.attempt(result, &name) != Result::Success || name == nullptr)
    return cat("CUDA error ", static_cast<int>(result));
  if (error_string.attempt(result, &meaning) != Result::Success || meaning == nullptr) return name;
  return cat(name, " (", meaning, ')');
}

DeviceProperties properties_of(const Driver& driver, int index) {
  int count = 0;
  driver.device_count(&count);
  require(index >= 0 && index < count, "There is no cuda:", index, ": NVIDIA's driver sees ", count,
          count == 1 ? " device." : " devices.");
  DeviceHandle handle = 0;
  driver.device(&handle, index);
  std::array<char, 256> name{};
  driver.device_name(name.data(), name.size() - 1, handle);
  size_t memory_bytes = 0;
  driver.device_memory(&memory_bytes, handle);
  const auto attribute = [&](DeviceAttribute which) {
    int value = 0;
    driver.device_attribute(&value, which, handle);
    return value;
  };
  using enum DeviceAttribute;
  return {.handle = handle,
          .name = name.data(),
          .capability = (10 * attribute(ComputeCapabilityMajor)) + attribute(ComputeCapabilityMinor),
          .memory_bytes = static_cast<int64_t>(memory_bytes),
          .multiprocessors = attribute(MultiprocessorCount),
          .max_block_threads = attribute(MaxThreadsPerBlock),
          .max_grid_blocks = attribute(MaxGridWidth),
          .max_shared_bytes = attribute(MaxSharedMemoryOnRequest)};
}

}  // namespace spanlight::cuda
