// The functions of libcuda.so.1 that Spanlight calls, with the rules that NVIDIA documents for each.
#include <cstdio>
#include <cstring>
#include <functional>
#include <list>
#include <mutex>

#include "tests/codegen/cuda/stand_in/controls.h"
#include "tests/codegen/cuda/stand_in/ptx_machine.h"

namespace {

using namespace spanlight::stand_in;

struct Event {
  double time = -1;
  bool is_awaited = false;
};

struct State {
  std::mutex mutex;
  Controls controls;
  bool is_initialised = false;
  int contexts = 0;
  DeviceMemory memory;
  int64_t used_bytes = 0;
  uint64_t next_address = uint64_t{1} << 60;
  std::list<PtxCode> modules;
  std::map<const Routine*, const PtxCode*> owners;
  std::list<Event> events;
  double clock = 0;
};

State& state() {
  static State instance;
  return instance;
}

int& pushed_contexts() {
  thread_local int count = 0;
  return count;
}

int when_initialised(const char* symbol, const std::function<int(State&)>& body) {
  State& driver = state();
  const std::scoped_lock lock(driver.mutex);
  if (driver.controls.failures.contains(symbol)) return driver.controls.failures.at(symbol);
  if (!driver.is_initialised && std::string_view(symbol) != "cuInit") return kNotInitialised;
  try {
    return body(driver);
  } catch (const std::exception&) {
    return kInvalidValue;
  }
}

int in_context(const char* symbol, const std::function<int(State&)>& body) {
  return when_initialised(symbol, [&](State& driver) {
    if (pushed_contexts() == 0 || driver.contexts == 0) return kInvalidContext;
    return driver.controls.fault.empty() ? body(driver) : kIllegalAddress;
  });
}

template <typename Place, typename Value>
int give(Place* place, Value value) {
  *place = value;
  return 0;
}

int count_resources(State& driver, int change) {
  driver.controls.resources += change;
  return 0;
}

int tick(State& driver) { return give(&driver.clock, driver.clock + kMillisecondsPerOperation); }

template <typename Resource>
int destroy(State& driver, std::list<Resource>& all, const Resource* one) {
  const bool is_known = all.remove_if([&](const Resource& other) { return &other == one; }) > 0;
  return is_known ? count_resources(driver, -1) : kInvalidValue;
}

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

bool fits(const PtxCode& code, const Controls& device) {
  int64_t shared_bytes = 0;
  for (const auto& [start, end] : code.shared_arrays)
    shared_bytes = std::max<int64_t>(shared_bytes, end - start);
  return code.architecture <= device.capability && shared_bytes <= device.max_shared_bytes;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

Controls* stand_in_controls() { return &state().controls; }

int cuGetErrorName(int result, const char** text) { return describe(result, text, true); }
int cuGetErrorString(int result, const char** text) { return describe(result, text, false); }
int cuDriverGetVersion(int* version) { return give(version, 12040); }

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
                                        {8, device.max_shared_bytes},  {16, 4},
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

int cuStreamSynchronize(void* /*stream*/) {
  return in_context(__func__, [](State&) { return 0; });
}

int cuMemGetInfo_v2(size_t* free, size_t* total) {
  return in_context(__func__, [&](State& driver) {
    *total = driver.controls.memory_bytes;
    return give(free, *total - driver.used_bytes);
  });
}

int cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  return in_context(__func__, [&](State& driver) {
    constexpr uint64_t kAlignment = 256;
    if (bytes == 0) return kInvalidValue;
    if (bytes > static_cast<size_t>(driver.controls.memory_bytes - driver.used_bytes)) return kOutOfMemory;
    *address = driver.next_address;
    driver.next_address += ((2 * bytes / kAlignment) + 2) * kAlignment;
    driver.memory[*address].assign(bytes, std::byte{0xff});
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

int cuMemcpyHtoD_v2(uint64_t to, const void* from, size_t bytes) {
  return in_context(__func__, [&](State& driver) {
    std::memcpy(locate(driver.memory, to, bytes), from, bytes);
    ++driver.controls.uploads;
    return tick(driver);
  });
}

int cuMemcpyDtoH_v2(void* to, uint64_t from, size_t bytes) {
  return in_context(__func__, [&](State& driver) {
    std::memcpy(to, locate(driver.memory, from, bytes), bytes);
    return tick(driver);
  });
}

int cuMemsetD8_v2(uint64_t to, unsigned char value, size_t bytes) {
  return in_context(__func__, [&](State& driver) {
    std::memset(locate(driver.memory, to, bytes), value, bytes);
    return 0;
  });
}

int cuModuleLoadDataEx(PtxCode** module, const char* text, unsigned count, int* options, void** values) {
  return in_context(__func__, [&](State& driver) {
    try {
      PtxCode code = read_ptx(text);
      if (!fits(code, driver.controls)) return refuse_ptx("it is beyond the device", count, options, values);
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

int cuLaunchKernel(Routine* function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                   unsigned block_y, unsigned block_z, unsigned /*shared_bytes*/, void* /*stream*/,
                   void** parameters, void** extra) {
  return in_context(__func__, [&](State& driver) {
    const bool is_linear = grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1;
    const bool has_threads = threads == function->required_threads &&
                             function->required_threads <= driver.controls.max_block_threads;
    if (!is_linear || blocks == 0 || !has_threads || extra != nullptr) return kInvalidValue;
    std::vector<uint64_t> arguments;
    while (arguments.size() < function->parameters.size())
      arguments.push_back(*static_cast<const uint64_t*>(parameters[arguments.size()]));
    try {
      run_launch(*driver.owners.at(function), *function, arguments, blocks, threads, driver.memory);
    } catch (const std::exception& error) {
      driver.controls.fault = error.what();
      std::fprintf(stderr, "The stand-in's kernel faulted: %s\n", error.what());
    }
    return tick(driver);
  });
}

int cuEventCreate(Event** event, unsigned /*flags*/) {
  return in_context(__func__, [&](State& driver) {
    *event = &driver.events.emplace_back();
    return count_resources(driver, 1);
  });
}

int cuEventDestroy_v2(Event* event) {
  return in_context(__func__, [&](State& driver) { return destroy(driver, driver.events, event); });
}

int cuEventRecord(Event* event, void* /*stream*/) {
  return in_context(__func__, [&](State& driver) { return give(event, Event{driver.clock}); });
}

int cuEventSynchronize(Event* event) {
  return in_context(__func__, [&](State&) { return give(&event->is_awaited, true); });
}

int cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  return in_context(__func__, [&](State&) {
    if (start->time < 0 || end->time < 0) return kInvalidValue;
    return end->is_awaited ? give(milliseconds, end->time - start->time) : kNotReady;
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
