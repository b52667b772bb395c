// NVIDIA's driver library, loaded at run time, and the few of its functions that Spanlight calls.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "core/support/error.h"

namespace spanlight::cuda {

inline constexpr const char* kDriverLibrary = "libcuda.so.1";

// The types and constants of cuda.h.
enum class Result : int { Success = 0, OutOfMemory = 2 };
enum class DeviceAttribute : int {
  MaxThreadsPerBlock = 1,
  MaxGridWidth = 5,
  MultiprocessorCount = 16,
  ComputeCapabilityMajor = 75,
  ComputeCapabilityMinor = 76,
  MaxSharedMemoryOnRequest = 97,
};
enum class FunctionAttribute : int { MaxDynamicSharedBytes = 8 };
enum class JitOption : int { ErrorLogBuffer = 5, ErrorLogBufferBytes = 6 };
using DeviceHandle = int;
using Address = unsigned long long;
using ContextHandle = struct OpaqueContext*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using GraphHandle = struct OpaqueGraph*;
using ExecutableHandle = struct OpaqueExecutable*;
enum class CaptureMode : int { ThreadLocal = 1 };
/// It does not wait for the default stream, which other libraries may use.
inline constexpr unsigned kNonBlockingStream = 1;
/// Pinned memory that kernels can reach.
inline constexpr unsigned kMappedMemory = 2;
/// An event that a graph records as a node of its own, so that its time can be read.
inline constexpr unsigned kExternalEvent = 1;

/// A launch may start before the one ahead of it has ended, if its code waits for that.
inline constexpr int kMayOverlap = 6;

struct LaunchAttribute {
  int id = 0;
  alignas(8) std::array<int, 16> value{};
};

struct LaunchConfiguration {
  std::array<unsigned, 3> blocks{};
  std::array<unsigned, 3> threads{};
  unsigned shared_bytes = 0;
  StreamHandle stream = nullptr;
  LaunchAttribute* attributes = nullptr;
  unsigned attribute_count = 0;
};

/// Whether a call has failed in one of the ways after which cuda.h wants the process to be started again.
bool has_failed_fatally();
/// Gives `result` back.
Result note_if_fatal(Result result);

class Driver {
  // It comes first, since the functions are looked up in it as they are initialised.
  void* library_;

 public:
  template <typename... Parameters>
  class Function {
   public:
    Function(const Driver& driver, const char* symbol)
        : driver_(&driver),
          symbol_(symbol),
          address_(reinterpret_cast<Result (*)(Parameters...)>(driver.find(symbol))) {}

    const char* symbol() const { return symbol_; }
    Result attempt(Parameters... arguments) const { return note_if_fatal(address_(arguments...)); }
    /// Throws where the driver reports a failure.
    void operator()(Parameters... arguments) const { check(attempt(arguments...)); }
    void check(Result result) const {
      if (result != Result::Success) fail(describe(result));
    }
    std::string describe(Result result) const {
      return cat(symbol_, " failed with ", driver_->explain(result), '.');
    }

   private:
    const Driver* driver_;
    const char* symbol_;
    Result (*address_)(Parameters...);
  };

  /// Throws where the library is missing, is too old, or finds no device.
  explicit Driver(const std::string& library = kDriverLibrary);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  /// `CUDA_ERROR_OUT_OF_MEMORY (out of memory)`
  std::string explain(Result result) const;

  // A suffix picks the version that cuda.h would. All exist from CUDA 11.4 on.
  Function<Result, const char**> error_name{*this, "cuGetErrorName"};
  Function<Result, const char**> error_string{*this, "cuGetErrorString"};
  Function<unsigned> initialise{*this, "cuInit"};
  Function<int*> version{*this, "cuDriverGetVersion"};
  Function<int*> device_count{*this, "cuDeviceGetCount"};
  Function<DeviceHandle*, int> device{*this, "cuDeviceGet"};
  Function<char*, int, DeviceHandle> device_name{*this, "cuDeviceGetName"};
  Function<size_t*, DeviceHandle> device_memory{*this, "cuDeviceTotalMem_v2"};
  Function<int*, DeviceAttribute, DeviceHandle> device_attribute{*this, "cuDeviceGetAttribute"};
  Function<ContextHandle*, DeviceHandle> retain_context{*this, "cuDevicePrimaryCtxRetain"};
  Function<DeviceHandle> release_context{*this, "cuDevicePrimaryCtxRelease_v2"};
  Function<ContextHandle> push_context{*this, "cuCtxPushCurrent_v2"};
  Function<ContextHandle*> pop_context{*this, "cuCtxPopCurrent_v2"};
  Function<StreamHandle*, unsigned> create_stream{*this, "cuStreamCreate"};
  Function<StreamHandle> destroy_stream{*this, "cuStreamDestroy_v2"};
  Function<StreamHandle> synchronise{*this, "cuStreamSynchronize"};
  Function<size_t*, size_t*> memory_left{*this, "cuMemGetInfo_v2"};
  Function<Address*, size_t> allocate{*this, "cuMemAlloc_v2"};
  Function<Address> free{*this, "cuMemFree_v2"};
  Function<void**, size_t, unsigned> allocate_pinned{*this, "cuMemHostAlloc"};
  Function<void*> free_pinned{*this, "cuMemFreeHost"};
  Function<Address*, void*, unsigned> address_of_pinned{*this, "cuMemHostGetDevicePointer_v2"};
  Function<Address, const void*, size_t, StreamHandle> upload{*this, "cuMemcpyHtoDAsync_v2"};
  Function<void*, Address, size_t, StreamHandle> download{*this, "cuMemcpyDtoHAsync_v2"};
  Function<ModuleHandle*, const void*, unsigned, JitOption*, void**> load_module{*this, "cuModuleLoadDataEx"};
  Function<ModuleHandle> unload_module{*this, "cuModuleUnload"};
  Function<FunctionHandle*, ModuleHandle, const char*> find_function{*this, "cuModuleGetFunction"};
  Function<FunctionHandle, FunctionAttribute, int> set_function_attribute{*this, "cuFuncSetAttribute"};
  /// The grid's three sizes, the block's three, dynamic shared bytes, the stream, and two forms of arguments.
  Function<FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, StreamHandle,
           void**, void**>
      launch{*this, "cuLaunchKernel"};
  Function<EventHandle*, unsigned> create_event{*this, "cuEventCreate"};
  Function<EventHandle> destroy_event{*this, "cuEventDestroy_v2"};
  Function<EventHandle, StreamHandle, unsigned> record_event{*this, "cuEventRecordWithFlags"};
  /// Not its second version, which has the same parameters but exists only from CUDA 12.8 on.
  Function<float*, EventHandle, EventHandle> elapsed_time{*this, "cuEventElapsedTime"};
  Function<StreamHandle, CaptureMode> begin_capture{*this, "cuStreamBeginCapture_v2"};
  Function<StreamHandle, GraphHandle*> end_capture{*this, "cuStreamEndCapture"};
  Function<GraphHandle> destroy_graph{*this, "cuGraphDestroy"};
  Function<ExecutableHandle*, GraphHandle, unsigned long long> instantiate{*this,
                                                                           "cuGraphInstantiateWithFlags"};
  Function<ExecutableHandle> destroy_executable{*this, "cuGraphExecDestroy"};
  Function<ExecutableHandle, StreamHandle> launch_graph{*this, "cuGraphLaunch"};
  /// Only from CUDA 12.3 on, whose graphs keep the overlap of two launches.
  std::optional<Function<const LaunchConfiguration*, FunctionHandle, void**, void**>> launch_with_attributes;

 private:
  void* find(const char* symbol) const;
};

struct DeviceProperties {
  DeviceHandle handle = 0;
  std::string name;
  /// 75 for compute capability 7.5.
  int capability = 0;
  int64_t memory_bytes = 0;
  int64_t multiprocessors = 0;
  int64_t max_block_threads = 0;
  int64_t max_grid_blocks = 0;
  int64_t max_shared_bytes = 0;
};

/// Makes no context. Throws where there is no such device.
DeviceProperties properties_of(const Driver& driver, int index);

}  // namespace spanlight::cuda
