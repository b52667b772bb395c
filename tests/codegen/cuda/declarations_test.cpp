// Holds our declarations of the driver's functions against NVIDIA's own, where the toolkit is installed.
#include <gtest/gtest.h>

#include "codegen/cuda/driver/driver.h"
#include "tests/codegen/cuda/stand_in/controls.h"
#include "tests/codegen/cuda/stand_in/location.h"

#if __has_include(<cuda.h>)
#include <cuda.h>
#endif

namespace spanlight::test {
namespace {

#ifdef CUDA_VERSION

/// cuda.h's type for one of ours.
template <typename Ours>
struct Theirs : std::type_identity<Ours> {};
template <typename Ours>
struct Theirs<Ours*> : std::type_identity<typename Theirs<Ours>::type*> {};
// clang-format off
template <> struct Theirs<cuda::Result> : std::type_identity<CUresult> {};
template <> struct Theirs<cuda::DeviceAttribute> : std::type_identity<CUdevice_attribute> {};
template <> struct Theirs<cuda::FunctionAttribute> : std::type_identity<CUfunction_attribute> {};
template <> struct Theirs<const cuda::LaunchConfiguration> : std::type_identity<const CUlaunchConfig> {};
template <> struct Theirs<cuda::JitOption> : std::type_identity<CUjit_option> {};
template <> struct Theirs<cuda::OpaqueContext> : std::remove_pointer<CUcontext> {};
template <> struct Theirs<cuda::OpaqueModule> : std::remove_pointer<CUmodule> {};
template <> struct Theirs<cuda::OpaqueFunction> : std::remove_pointer<CUfunction> {};
template <> struct Theirs<cuda::OpaqueStream> : std::remove_pointer<CUstream> {};
template <> struct Theirs<cuda::OpaqueEvent> : std::remove_pointer<CUevent> {};
template <> struct Theirs<cuda::OpaqueGraph> : std::remove_pointer<CUgraph> {};
template <> struct Theirs<cuda::OpaqueExecutable> : std::remove_pointer<CUgraphExec> {};
template <> struct Theirs<cuda::CaptureMode> : std::type_identity<CUstreamCaptureMode> {};
// clang-format on

template <typename Declared, typename... Parameters>
void expect_declared(const cuda::Driver::Function<Parameters...>& function, const char* symbol) {
  EXPECT_STREQ(function.symbol(), symbol);
  EXPECT_TRUE((std::is_same_v<Declared, CUresult(typename Theirs<Parameters>::type...)>)) << symbol;
}

// The header's macros turn a name into that of its current version before it is quoted.
#define QUOTED(name) #name
#define EXPECT_DECLARED(function, name) expect_declared<decltype(name)>(function, QUOTED(name))

TEST(CudaDeclarations, FunctionsAreThoseOfTheHeader) {
  const cuda::Driver driver(stand_in_library());
  EXPECT_DECLARED(driver.error_name, cuGetErrorName);
  EXPECT_DECLARED(driver.error_string, cuGetErrorString);
  EXPECT_DECLARED(driver.initialise, cuInit);
  EXPECT_DECLARED(driver.version, cuDriverGetVersion);
  EXPECT_DECLARED(driver.device_count, cuDeviceGetCount);
  EXPECT_DECLARED(driver.device, cuDeviceGet);
  EXPECT_DECLARED(driver.device_name, cuDeviceGetName);
  EXPECT_DECLARED(driver.device_memory, cuDeviceTotalMem);
  EXPECT_DECLARED(driver.device_attribute, cuDeviceGetAttribute);
  EXPECT_DECLARED(driver.retain_context, cuDevicePrimaryCtxRetain);
  EXPECT_DECLARED(driver.release_context, cuDevicePrimaryCtxRelease);
  EXPECT_DECLARED(driver.push_context, cuCtxPushCurrent);
  EXPECT_DECLARED(driver.pop_context, cuCtxPopCurrent);
  EXPECT_DECLARED(driver.synchronise, cuStreamSynchronize);
  EXPECT_DECLARED(driver.memory_left, cuMemGetInfo);
  EXPECT_DECLARED(driver.allocate, cuMemAlloc);
  EXPECT_DECLARED(driver.free, cuMemFree);
  EXPECT_DECLARED(driver.create_stream, cuStreamCreate);
  EXPECT_DECLARED(driver.destroy_stream, cuStreamDestroy);
  EXPECT_DECLARED(driver.allocate_pinned, cuMemHostAlloc);
  EXPECT_DECLARED(driver.free_pinned, cuMemFreeHost);
  EXPECT_DECLARED(driver.address_of_pinned, cuMemHostGetDevicePointer);
  EXPECT_DECLARED(driver.upload, cuMemcpyHtoDAsync);
  EXPECT_DECLARED(driver.download, cuMemcpyDtoHAsync);
  EXPECT_DECLARED(driver.load_module, cuModuleLoadDataEx);
  EXPECT_DECLARED(driver.unload_module, cuModuleUnload);
  EXPECT_DECLARED(driver.find_function, cuModuleGetFunction);
  EXPECT_DECLARED(driver.launch, cuLaunchKernel);
  EXPECT_DECLARED(driver.launch_with_attributes.value(), cuLaunchKernelEx);
  EXPECT_DECLARED(driver.set_function_attribute, cuFuncSetAttribute);
  EXPECT_DECLARED(driver.create_event, cuEventCreate);
  EXPECT_DECLARED(driver.destroy_event, cuEventDestroy);
  EXPECT_DECLARED(driver.record_event, cuEventRecordWithFlags);
  EXPECT_DECLARED(driver.begin_capture, cuStreamBeginCapture);
  EXPECT_DECLARED(driver.end_capture, cuStreamEndCapture);
  EXPECT_DECLARED(driver.destroy_graph, cuGraphDestroy);
  EXPECT_DECLARED(driver.instantiate, cuGraphInstantiate);
  EXPECT_DECLARED(driver.destroy_executable, cuGraphExecDestroy);
  EXPECT_DECLARED(driver.launch_graph, cuGraphLaunch);
  expect_declared<decltype(cuEventElapsedTime)>(driver.elapsed_time, "cuEventElapsedTime");
}

template <typename Ours, typename Declared>
constexpr bool is_same_constant(Ours ours, Declared theirs) {
  return sizeof(Ours) == sizeof(Declared) && static_cast<int>(ours) == static_cast<int>(theirs);
}

TEST(CudaDeclarations, ConstantsAreThoseOfTheHeader) {
  using enum cuda::DeviceAttribute;
  using enum cuda::JitOption;
  EXPECT_TRUE(is_same_constant(cuda::Result::Success, CUDA_SUCCESS));
  EXPECT_TRUE(is_same_constant(cuda::Result::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY));
  EXPECT_TRUE(is_same_constant(MaxThreadsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
  EXPECT_TRUE(is_same_constant(MaxGridWidth, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X));
  EXPECT_TRUE(
      is_same_constant(MaxSharedMemoryOnRequest, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
  EXPECT_TRUE(is_same_constant(cuda::FunctionAttribute::MaxDynamicSharedBytes,
                               CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
  EXPECT_TRUE(is_same_constant(cuda::kMayOverlap, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION));
  EXPECT_TRUE(is_same_constant(MultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  EXPECT_TRUE(is_same_constant(ComputeCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
  EXPECT_TRUE(is_same_constant(ComputeCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  EXPECT_TRUE(is_same_constant(ErrorLogBuffer, CU_JIT_ERROR_LOG_BUFFER));
  EXPECT_TRUE(is_same_constant(ErrorLogBufferBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES));
  EXPECT_TRUE(is_same_constant(cuda::CaptureMode::ThreadLocal, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  EXPECT_TRUE(is_same_constant(cuda::kNonBlockingStream, CU_STREAM_NON_BLOCKING));
  EXPECT_TRUE(is_same_constant(cuda::kMappedMemory, CU_MEMHOSTALLOC_DEVICEMAP));
  EXPECT_TRUE(is_same_constant(cuda::kExternalEvent, CU_EVENT_RECORD_EXTERNAL));
  EXPECT_TRUE(is_same_constant(stand_in::kNoDevice, CUDA_ERROR_NO_DEVICE));
  EXPECT_TRUE(is_same_constant(stand_in::kInvalidPtx, CUDA_ERROR_INVALID_PTX));
  EXPECT_TRUE(is_same_constant(stand_in::kIllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS));
  EXPECT_TRUE(is_same_constant(stand_in::kLaunchOutOfResources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES));
}

TEST(CudaDeclarations, ALaunchIsLaidOutAsInTheHeader) {
  using cuda::LaunchAttribute;
  using cuda::LaunchConfiguration;
  EXPECT_EQ(sizeof(LaunchAttribute), sizeof(CUlaunchAttribute));
  EXPECT_EQ(offsetof(LaunchAttribute, value), offsetof(CUlaunchAttribute, value));
  EXPECT_EQ(offsetof(LaunchConfiguration, threads), offsetof(CUlaunchConfig, blockDimX));
  EXPECT_EQ(offsetof(LaunchConfiguration, shared_bytes), offsetof(CUlaunchConfig, sharedMemBytes));
  EXPECT_EQ(offsetof(LaunchConfiguration, stream), offsetof(CUlaunchConfig, hStream));
  EXPECT_EQ(offsetof(LaunchConfiguration, attributes), offsetof(CUlaunchConfig, attrs));
  EXPECT_EQ(offsetof(LaunchConfiguration, attribute_count), offsetof(CUlaunchConfig, numAttrs));
}

#else

TEST(CudaDeclarations, AreThoseOfTheHeader) { GTEST_SKIP() << "skipped: there is no cuda.h"; }

#endif

}  // namespace
}  // namespace spanlight::test
