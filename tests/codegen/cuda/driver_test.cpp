// The CUDA device against the stand-in for NVIDIA's driver.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include "codegen/cuda/cuda_device.h"
#include "codegen/cuda/driver/module.h"
#include "tests/codegen/cuda/cases.h"
#include "tests/codegen/cuda/kit/replay.h"
#include "tests/codegen/cuda/stand_in/controls.h"
#include "tests/codegen/cuda/stand_in/location.h"
#include "tests/support/error_of.h"

namespace spanlight::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kLinear = R"(
  %x = input(name=x) : f32[40,50]  %w = constant(name=w) : f32[50,70]  %y = matmul(%x, %w)  return %y)";

class CudaDriver : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_TRUE(!expects_tidiness || controls.resources == 0) << controls.resources << " resources are left";
    controls = {};
  }

  static stand_in::Controls& find_controls() {
    void* library = dlopen(stand_in_library().c_str(), RTLD_NOW);
    require(library != nullptr, "The stand-in is not built.");
    return *reinterpret_cast<decltype(&stand_in_controls)>(dlsym(library, "stand_in_controls"))();
  }

  static std::shared_ptr<Device> open(int index = 0) { return open_cuda_device(index, stand_in_library()); }
  static std::vector<DeviceStatus> survey() { return survey_cuda_devices(stand_in_library()); }
  static std::string failure_of(const char* text) {
    return error_of([&] { PlacedCase(text, "cuda:0").run(open()); });
  }
  static void expect_as_cpu(const char* text) {
    const Tensor actual = PlacedCase(text, "cuda:0").run(open())[0];
    const Tensor expected = PlacedCase(text, "cpu:0").run()[0];
    EXPECT_NO_THROW(require_agreement("f32", bytes_of(actual), bytes_of(expected)));
  }

  stand_in::Controls& controls = find_controls();
  bool expects_tidiness = true;
};

TEST_F(CudaDriver, TheSurveyDescribesEachDeviceWithoutAContext) {
  controls.failures["cuDevicePrimaryCtxRetain"] = stand_in::kInvalidValue;
  const std::vector<DeviceStatus> devices = survey();
  ASSERT_EQ(devices.size(), 2U);
  EXPECT_EQ(devices[1].name, "cuda:1");
  EXPECT_TRUE(devices[1].available);
  EXPECT_EQ(
      devices[1].description,
      "Stand-in 1, compute capability 8.6 (PTX for sm_86), 4 multiprocessors, 1024 MB, driver for CUDA 12.4");
}

TEST_F(CudaDriver, WhatIsMissingIsNamed) {
  const auto reason = [](const std::vector<DeviceStatus>& devices) {
    return devices.at(0).available ? "available" : devices[0].description;
  };
  EXPECT_THAT(reason(survey_cuda_devices(stand_in_library() + ".absent")), HasSubstr("is not installed"));
  EXPECT_THAT(reason(survey_cuda_devices("libm.so.6")), HasSubstr("lacks cuGetErrorName"));
  EXPECT_EQ(error_of([] { open(2); }), "There is no cuda:2: NVIDIA's driver sees 2 devices.");
  controls.capability = 35;
  EXPECT_THAT(reason(survey()), HasSubstr("sm_35 is too old"));
  EXPECT_THAT(error_of([] { open(); }), HasSubstr("sm_35 is too old"));
  controls.devices = 0;
  EXPECT_THAT(reason(survey()), HasSubstr("cuInit failed with CUDA_ERROR_NO_DEVICE (there is no device)"));
  controls.failures["cuInit"] = 12345;
  EXPECT_THAT(reason(survey()), HasSubstr("CUDA error 12345"));
}

TEST_F(CudaDriver, TheCapabilityPicksTheNewestArchitectureThatIsNoNewer) {
  for (const auto& [capability, name] :
       {std::pair{50, "sm_50"}, {75, "sm_75"}, {88, "sm_87"}, {90, "sm_90"}, {120, "sm_90"}}) {
    controls.capability = capability;
    EXPECT_EQ(open()->target().name, name);
    expect_as_cpu("%x = input(name=x) : f32[9]  %y = exp(%x)  return %y");
  }
}

TEST_F(CudaDriver, KernelsKeepToTheLimitsOfTheDevice) {
  controls.max_block_threads = 32;
  controls.max_shared_bytes = 2048;
  expect_as_cpu(kLinear);
}

TEST_F(CudaDriver, WeightsUploadOnceAndTimesComeFromEvents) {
  const PlacedCase placed(kLinear, "cuda:0");
  const auto program = placed.compile(open());
  EXPECT_EQ(controls.uploads, 1);
  std::vector<double> times;
  for (int run = 0; run < 2; ++run) {
    program->run(placed.inputs(), [&](const Graph&, const PlanStep&, std::span<const Tensor>,
                                      double milliseconds) { times.push_back(milliseconds); });
  }
  EXPECT_EQ(controls.uploads, 3);
  EXPECT_EQ(times, std::vector(6, stand_in::kMillisecondsPerOperation));
}

TEST_F(CudaDriver, RunningOutOfMemorySaysHowMuchIsLeft) {
  controls.memory_bytes = 20000;
  EXPECT_THAT(failure_of(kLinear),
              AllOf(HasSubstr("has no room for"), HasSubstr("of its 20000 free"),
                    HasSubstr("cuMemAlloc_v2 failed with CUDA_ERROR_OUT_OF_MEMORY (out of memory)")));
}

TEST_F(CudaDriver, ARefusedLaunchNamesItsKernel) {
  controls.failures["cuLaunchKernel"] = stand_in::kLaunchOutOfResources;
  EXPECT_THAT(failure_of(kLinear),
              AllOf(HasSubstr("The kernel matmul"), HasSubstr("CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES")));
}

TEST_F(CudaDriver, EveryCallThatFailsIsReportedAndLeaksNothing) {
  const PlacedCase placed(R"(%x = input(name=x) : f32[5]  %index = input(name=index) : i64[3]
                             %y = gather(%x, %index, axis=0, wrap=false)  return %y)",
                          "cuda:0");
  for (const char* symbol : {"cuInit",
                             "cuDeviceGetCount",
                             "cuDeviceGet",
                             "cuDeviceGetName",
                             "cuDeviceTotalMem_v2",
                             "cuDeviceGetAttribute",
                             "cuDevicePrimaryCtxRetain",
                             "cuCtxPushCurrent_v2",
                             "cuStreamSynchronize",
                             "cuMemAlloc_v2",
                             "cuMemcpyHtoD_v2",
                             "cuMemcpyDtoH_v2",
                             "cuMemsetD8_v2",
                             "cuModuleLoadDataEx",
                             "cuModuleGetFunction",
                             "cuLaunchKernel",
                             "cuEventCreate",
                             "cuEventRecord",
                             "cuEventSynchronize",
                             "cuEventElapsedTime"}) {
    controls.failures = {{symbol, stand_in::kInvalidValue}};
    EXPECT_THAT(error_of([&] { placed.compile(open())->run(placed.inputs(), [](auto&&...) {}); }),
                HasSubstr(cat(symbol, " failed with CUDA_ERROR_INVALID_VALUE")));
    EXPECT_EQ(controls.resources, 0) << symbol;
  }
}

TEST_F(CudaDriver, AnIndexOutOfRangeBlamesItsLayerAndOnlyItsRun) {
  const PlacedCase placed(R"(%x = input(name=x) : f32[5]  %index = input(name=index) : i64[3]
                             %y = gather(%x, %index, axis=0, wrap=false) from table  return %y)",
                          "cuda:0");
  const auto program = placed.compile(open());
  const Tensor bad = Tensor::from_values(DType::Int64, {3}, {0, 77, 1});
  EXPECT_THAT(error_of([&] { program->run({placed.inputs()[0], bad}); }),
              AllOf(HasSubstr("table"), HasSubstr("index 77 is out of range")));
  EXPECT_NO_THROW(program->run(placed.inputs()));
}

TEST_F(CudaDriver, RefusedCodeQuotesTheLogAndAFaultSurfacesAtTheNextWait) {
  const auto context = std::make_shared<cuda::Context>(std::make_shared<cuda::Driver>(stand_in_library()), 0);
  EXPECT_THAT(error_of([&] { cuda::Module(context, {"broken", "nonsense"}); }),
              AllOf(HasSubstr("broken"), HasSubstr("CUDA_ERROR_INVALID_PTX"), HasSubstr("is not PTX")));
  const std::string ptx = ".version 6.3 .entry stray() .reqntid 1 { st.global.u32 [64], 1; ret; }";
  EXPECT_THAT(error_of([&] { cuda::Module(context, {"wide", ptx, {{"stray", 1, 2048}}}); }),
              HasSubstr("needs 1 blocks of 2048 threads"));
  const cuda::Module module(context, {"stray", ptx, {{"stray", 1, 1}}});
  EXPECT_THAT(error_of([&] { context->timed([&] { module.run({}); }); }),
              HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS"));
  expects_tidiness = false;
}

}  // namespace
}  // namespace spanlight::test
