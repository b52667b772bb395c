// The functions of libcuda.so.1 for devices, memory and modules, with the rules that NVIDIA documents for
// each.
#include <cstdio>
#include <cstring>

#include "tests/codegen/cuda/stand_in/state.h"

namespace {

using namespace spanlight::stand_in;

int describe(int result, const char** text, bool by_name) {
  static const std::map<int, std::pair<const char*, const char*>> kResults{
      {kInvalidValue, {"CUDA_ERROR_INVALID_VALUE", "an argument is wrong"}},
      {kOutOfMemory, {"CUDA_ERROR_OUT_OF_MEMORY", "out of memory"}},
      {kNoDevice, {"CUDA_ERROR_NO_DEVICE", "there is no device"}},
      {kInvalidContext, {"CUDA_ERROR_INVALID_CONTEXT", "no context is current"}},
      {kInvalidPtx, {"CUDA_ERROR_INVALID_PTX", "the PTX does not compile"}},
      {kIllegalAddress, {"CUDA_ERROR_ILLEGAL_ADDRESS", "a kernel faulted"}},
      {kLaunchOutOfResources, {"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "the launch needs too much"}}};
  *text = nullptr;
  if (!kResults.contains(result)) return kInvalidValue;
  return give(text, by_name ? kResults.at(result).first : kResults.at(result).second);
}

int refuse_ptx(const char* reason, unsigned count, const int* options, void* const* values) {
  constexpr int kErrorLog = 5;
  constexpr int kErrorLogBytes = 6;
  std::map<int, void*> given;
  for (unsigned index = 0; index < count; ++index) given[options[index]] = values[index];
  std::snprintf(static_cast<char*>(given[kErrorLog]), reinterpret_cast<size_t>(given[kErrorLogBytes]), "%s",
                reason);
  return kInvalidPtx;
}

/// With a gap behind it.
uint64_t add_memory(State& driver, size_t bytes) {
  constexpr uint64_t kAlignment = 256;
  const uint64_t address = driver.next_address;
  driver.next_address += ((2 * bytes / kAlignment) + 2) * kAlignment;
  driver.memory[address].assign(bytes, std::byte{0xff});
  return address;
}

void spoil_mma(PtxCode& code) {
  for (auto& [name, routine] : code.routines) {
    for (Statement& statement : routine.statements) {
      if (statement.operation == Operation::Mma) std::swap(statement.operands[0], statement.operands[1]);
    }
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

Controls* stand_in_controls() { return &state().controls; }

int cuGetErrorName(int result, const char** text) { return describe(result, text, true); }
int cuGetErrorString(int result, const char** text) { return describe(result, text, false); }
int cuDriverGetVersion(int* version) { return give(version, state().controls.version); }

int cuInit(unsigned flags) {
  return when_initialised(__func__, [&](State& driver) {
    if (flags != 0) return kInvalidValue;
    return driver.controls.devices == 0 ? kNoDevice : give(&driver.is_initialised, true);
  });
}

int cuDeviceGetCount(int* count) {
  return when_initialised(__func__, [&](State& driver) { return give(count, driver.controls.devices); });
}

int cuDeviceGet(int* device, int index) {
  return when_initialised(__func__, [&](State& driver) {
    return index < driver.controls.devices ? give(device, index) : kInvalidDevice;
  });
}

int cuDeviceGetName(char* name, int room, int device) {
  return when_initialised(__func__, [&](State&) {
    return std::snprintf(name, room, "Stand-in %d", device) > 0 ? 0 : kInvalidValue;
  });
}

int cuDeviceTotalMem_v2(size_t* bytes, int /*device*/) {
  return when_initialised(__func__, [&](State& driver) { return give(bytes, driver.controls.memory_bytes); });
}

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  return when_initialised(__func__, [&](State& driver) {
    const Controls& device = driver.controls;
    const std::map<int, int> attributes{{1, device.max_block_threads}, {5, INT32_MAX},
                                        {97, device.max_shared_bytes}, {16, device.multiprocessors},
                                        {75, device.capability / 10},  {76, device.capability % 10}};
    return give(value, attributes.at(attribute));
  });
}

int cuDevicePrimaryCtxRetain(void** context, int /*device*/) {
  return when_initialised(__func__, [&](State& driver) {
    ++driver.contexts;
    *context = &driver;
    return count_resources(driver, 1);
  });
}

int cuDevicePrimaryCtxRelease_v2(int /*device*/) {
  return when_initialised(__func__, [&](State& driver) {
    if (driver.contexts == 0) return kInvalidContext;
    if (--driver.contexts == 0) driver.controls.fault.clear();
    return count_resources(driver, -1);
  });
}

int cuCtxPushCurrent_v2(void* context) {
  return when_initialised(__func__, [&](State& driver) {
    if (context != &driver) return kInvalidContext;
    ++pushed_contexts();
    return count_resources(driver, 1);
  });
}

int cuCtxPopCurrent_v2(void** context) {
  return when_initialised(__func__, [&](State& driver) {
    if (pushed_contexts() == 0) return kInvalidContext;
    --pushed_contexts();
    *context = &driver;
    return count_resources(driver, -1);
  });
}

int cuMemGetInfo_v2(size_t* free, size_t* total) {
  return in_context(__func__, [&](State& driver) {
    *total = driver.controls.memory_bytes;
    return give(free, *total - driver.used_bytes);
  });
}

int cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  return in_context(__func__, [&](State& driver) {
    if (bytes == 0) return kInvalidValue;
    if (bytes > static_cast<size_t>(driver.controls.memory_bytes - driver.used_bytes)) return kOutOfMemory;
    *address = add_memory(driver, bytes);
    driver.used_bytes += static_cast<int64_t>(bytes);
    return count_resources(driver, 1);
  });
}

int cuMemFree_v2(uint64_t address) {
  return in_context(__func__, [&](State& driver) {
    driver.used_bytes -= std::ssize(driver.memory.at(address));
    driver.memory.erase(address);
    return count_resources(driver, -1);
  });
}

int cuMemHostAlloc(void** host, size_t bytes, unsigned /*flags*/) {
  return in_context(__func__, [&](State& driver) {
    const uint64_t address = add_memory(driver, bytes);
    *host = driver.memory[address].data();
    driver.pinned[*host] = address;
    return count_resources(driver, 1);
  });
}

int cuMemHostGetDevicePointer_v2(uint64_t* address, void* host, unsigned /*flags*/) {
  return in_context(__func__, [&](State& driver) { return give(address, driver.pinned.at(host)); });
}

int cuMemFreeHost(void* host) {
  return in_context(__func__, [&](State& driver) {
    driver.memory.erase(driver.pinned.at(host));
    driver.pinned.erase(host);
    return count_resources(driver, -1);
  });
}

int cuModuleLoadDataEx(PtxCode** module, const char* text, unsigned count, int* options, void** values) {
  return in_context(__func__, [&](State& driver) {
    try {
      PtxCode code = read_ptx(text);
      if (code.architecture > driver.controls.capability)
        return refuse_ptx("it is beyond the device", count, options, values);
      if (driver.controls.has_faulty_mma) spoil_mma(code);
      *module = &driver.modules.emplace_back(std::move(code));
      return count_resources(driver, 1);
    } catch (const std::exception& error) {
      return refuse_ptx(error.what(), count, options, values);
    }
  });
}

int cuModuleUnload(PtxCode* module) {
  return in_context(__func__, [&](State& driver) { return destroy(driver, driver.modules, module); });
}

int cuModuleGetFunction(Routine** function, PtxCode* module, const char* name) {
  return in_context(__func__, [&](State& driver) {
    if (!module->routines.contains(name) || !module->routines.at(name).is_entry) return kNotFound;
    *function = &module->routines.at(name);
    return give(&driver.owners[*function], module);
  });
}

int cuFuncSetAttribute(Routine* function, int attribute, int value) {
  constexpr int kMostSharedBytes = 8;
  return in_context(__func__, [&](State& driver) {
    const bool is_allowed = attribute == kMostSharedBytes && value <= driver.controls.max_shared_bytes;
    return is_allowed ? give(&function->most_shared_bytes, value) : kInvalidValue;
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
