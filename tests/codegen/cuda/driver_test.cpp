// The CUDA device against the stand-in for NVIDIA's driver.
#include <gmock/gmock.h>

#include <cstdlib>
#include <numeric>
#include <utility>

#include "codegen/cuda/cuda_device.h"
#include "codegen/cuda/driver/module.h"
#include "tests/codegen/cuda/cases.h"
#include "tests/codegen/cuda/stand_in/controls.h"
#include "tests/codegen/cuda/stand_in/location.h"
#include "tests/support/error_of.h"
#include "tests/support/scratch_folder.h"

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

  static std::shared_ptr<Device> open(int index = 0) { return open_cuda_device(index, stand_in_library()); }
  static std::vector<DeviceStatus> survey() { return survey_cuda_devices(stand_in_library()); }
  static std::string failure_of(const char* text) {
    return error_of([&] { PlacedCase(text, "cuda:0").run(open()); });
  }
  static void expect_as_cpu(const char* text) {
    const Tensor actual = PlacedCase(text, "cuda:0").run(open())[0];
    const Tensor expected = PlacedCase(text, "cpu:0").run()[0];
    EXPECT_NO_THROW(require_agreement(actual, expected));
  }

  stand_in::Controls& controls = load_stand_in();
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

constexpr const char* kLookups = R"(
  %table = input(name=table) : f32[5]  %index = input(name=index) : i64[3]  %other = input(name=positive) : i64[3]
  %next = add(%index, %other)  %w = constant(name=w) : f32[3,3]
  %picked = gather(%table, %index, axis=0, wrap=false) from first  %row = reshape(%picked, shape=[1,3])
  %y = matmul(%row, %w)  %sum = cumsum(%y, axis=1)
  return %sum, %next)";

TEST_F(CudaDriver, ARepeatedRunIsOneGraphAndReadsNoCheckBack) {
  const PlacedCase placed(kLookups, "cuda:0");
  const auto program = placed.compile(open());
  const Tensor first = program->run(placed.inputs())[0];
  EXPECT_EQ(controls.replays, 0);
  program->run(placed.inputs());
  controls.launches = controls.uploads = controls.downloads = controls.replays = 0;
  EXPECT_EQ(bytes_of(program->run(placed.inputs())[0]), bytes_of(first));
  EXPECT_EQ(controls.launches, 0);
  EXPECT_THAT(controls.replays, testing::AnyOf(1, 2));
  EXPECT_EQ(controls.uploads, 3);
  EXPECT_EQ(controls.downloads, 2);
}

TEST_F(CudaDriver, ConstantIndicesAreCheckedOnlyUntilTheyHavePassed) {
  for (const bool is_constant : {true, false}) {
    const PlacedCase placed(
        cat("%x = input(name=x) : f32[5]  %index = ", is_constant ? "constant" : "input",
            "(name=index) : i64[3]  %y = gather(%x, %index, axis=0, wrap=false)  return %y"),
        "cuda:0");
    const auto program = placed.compile(open());
    for (int run = 0; run < 3; ++run) {
      controls.waits = 0;
      program->run(placed.inputs());
      EXPECT_EQ(controls.waits, is_constant && run > 0 ? 1 : 2) << run;
    }
  }
}

TEST_F(CudaDriver, LaunchesOverlapOnlyWhereTheDeviceAndTheDriverCan) {
  for (const auto& [capability, version, overlaps] :
       {std::tuple{90, 12030, true}, {90, 12020, false}, {89, 12030, false}}) {
    controls.capability = capability;
    controls.version = version;
    controls.launches = controls.overlaps = 0;
    expect_as_cpu(kLinear);
    EXPECT_GT(controls.launches, 0);
    EXPECT_EQ(controls.overlaps, overlaps ? controls.launches : 0) << capability << ' ' << version;
  }
}

TEST_F(CudaDriver, ARunWaitsOnceAndItsOutputNeedsNoStaging) {
  constexpr int64_t kMoreThanStaging = 9'000'000;
  const auto device = open();
  DeviceQueue& queue = *device->queue();
  queue.download(queue.allocate(kMoreThanStaging).get(), queue.allocate_on_host(kMoreThanStaging).get(),
                 kMoreThanStaging);
  EXPECT_EQ(controls.downloads, 1);
  const PlacedCase small(kLinear, "cuda:0");
  const auto program = small.compile(device);
  controls.waits = 0;
  const Tensor first = program->run(small.inputs())[0];
  EXPECT_EQ(controls.waits, 1);
  EXPECT_NE(program->run(small.inputs())[0].data, first.data);
}

TEST_F(CudaDriver, OutputsArePinnedOnlyWhileThereIsRoom) {
  constexpr int64_t kOverHalf = int64_t{129} << 20U;
  const auto device = open();
  auto first = device->queue()->allocate_on_host(kOverHalf);
  EXPECT_NE(first, nullptr);
  EXPECT_EQ(device->queue()->allocate_on_host(kOverHalf), nullptr);
  first.reset();
  EXPECT_NE(device->queue()->allocate_on_host(kOverHalf), nullptr);
  controls.failures["cuMemHostAlloc"] = stand_in::kOutOfMemory;
  EXPECT_EQ(device->queue()->allocate_on_host(1), nullptr);
}

TEST_F(CudaDriver, TimesHoldNoLaunchAndTakeNoWaitBetweenKernels) {
  const PlacedCase placed(
      "%x = input(name=x) : f32[4,4]  %a = matmul(%x, %x)  %b = matmul(%a, %a)"
      "  %c = cumsum(%b, axis=0)  return %c",
      "cuda:0");
  controls.capability = 90;
  const auto program = placed.compile(open());
  std::vector<double> times;
  std::vector<int> waits;
  const Observer observer = [&](const Graph&, const PlanStep&, std::span<const Tensor>, double milliseconds) {
    times.push_back(milliseconds);
    waits.push_back(controls.waits);
  };
  program->run(placed.inputs(), observer, Watching::Times);
  EXPECT_EQ(times, std::vector(5, stand_in::kMillisecondsPerOperation));
  EXPECT_EQ(waits.at(3), waits[0] + 1);
  EXPECT_EQ(controls.overlaps, 0);
}

TEST_F(CudaDriver, ACopyLargerThanItsStagingArrivesWhole) {
  const auto device = open();
  std::vector<int32_t> numbers(5'000'001);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto bytes = std::as_writable_bytes(std::span(numbers));
  const auto handle = device->queue()->allocate(std::ssize(bytes));
  device->queue()->upload(bytes.data(), handle.get(), std::ssize(bytes));
  std::vector<std::byte> back(bytes.size());
  device->queue()->download(handle.get(), back.data(), std::ssize(back));
  EXPECT_TRUE(std::ranges::equal(back, bytes));
}

TEST_F(CudaDriver, FaultyTensorCoresGiveWayAndSaySo) {
  const PlacedCase placed(
      "%x = input(name=x) : bf16[40,64]  %w = constant(name=w) : bf16[64,40]  %y = matmul(%x, %w, wide=true) "
      " return %y",
      "cuda:0");
  for (const bool is_faulty : {false, true}) {
    controls.has_faulty_mma = is_faulty;
    const int index = is_faulty ? 1 : 0;
    const auto program = placed.compile(open(index));
    const auto on_gpu = [](const KernelArtifact& kernel) { return !kernel.device.is_host(); };
    EXPECT_EQ(std::ranges::find_if(program->artifact().kernels, on_gpu)->source.plan.instructions,
              is_faulty ? "fma" : "mma");
    const std::string warning = cuda_warning(index, placed.graph(), stand_in_library());
    EXPECT_EQ(warning.starts_with("The tensor cores of cuda:1 are not used"), is_faulty) << warning;
  }
}

TEST_F(CudaDriver, TuningTimesTheCandidatesOnceAndKeepsTheAnswer) {
  const ScratchFolder folder;
  const std::string usual_cache =
      std::getenv("SPANLIGHT_KERNEL_CACHE") ? std::getenv("SPANLIGHT_KERNEL_CACHE") : "";
  setenv("SPANLIGHT_KERNEL_CACHE", folder.root().c_str(), 1);
  unsetenv("SPANLIGHT_GPU_TUNING");
  expect_as_cpu(kLinear);
  EXPECT_GT(std::exchange(controls.launches, 0), 6);
  expect_as_cpu(kLinear);
  EXPECT_EQ(controls.launches, 1);
  setenv("SPANLIGHT_GPU_TUNING", "off", 1);
  setenv("SPANLIGHT_KERNEL_CACHE", usual_cache.c_str(), 1);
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
                             "cuStreamCreate",
                             "cuMemHostAlloc",
                             "cuMemHostGetDevicePointer_v2",
                             "cuMemcpyHtoDAsync_v2",
                             "cuMemcpyDtoHAsync_v2",
                             "cuModuleLoadDataEx",
                             "cuModuleGetFunction",
                             "cuFuncSetAttribute",
                             "cuLaunchKernel",
                             "cuEventCreate",
                             "cuEventRecordWithFlags",
                             "cuStreamBeginCapture_v2",
                             "cuStreamEndCapture",
                             "cuGraphInstantiateWithFlags",
                             "cuGraphLaunch",
                             "cuEventElapsedTime"}) {
    controls.failures = {{symbol, stand_in::kInvalidValue}};
    EXPECT_THAT(
        error_of([&] { placed.compile(open())->run(placed.inputs(), [](auto&&...) {}, Watching::Times); }),
        HasSubstr(cat(symbol, " failed with CUDA_ERROR_INVALID_VALUE")));
    EXPECT_EQ(controls.resources, 0) << symbol;
  }
}

TEST_F(CudaDriver, AnIndexOutOfRangeBlamesItsLayerAndOnlyItsRun) {
  const PlacedCase placed(R"(%x = input(name=x) : f32[5]  %first = input(name=index) : i64[3]
                             %second = input(name=index) : i64[3]
                             %y = gather(%x, %first, axis=0, wrap=false) from one
                             %z = gather(%x, %second, axis=0, wrap=false) from other  return %y, %z)",
                          "cuda:0");
  const auto program = placed.compile(open());
  const Tensor bad = Tensor::from_values(DType::Int64, {3}, {0, 77, 1});
  for (const size_t input : {2, 1, 2}) {
    std::vector<Tensor> inputs = placed.inputs();
    inputs[input] = bad;
    EXPECT_THAT(error_of([&] { program->run(inputs); }),
                AllOf(HasSubstr(input == 1 ? "In one" : "In other"), HasSubstr("index 77 is out of range")));
    EXPECT_NO_THROW(program->run(placed.inputs()));
  }
}

TEST_F(CudaDriver, RefusedCodeQuotesTheLogAndAFaultSurfacesAtTheNextWait) {
  const auto context = std::make_shared<cuda::Context>(std::make_shared<cuda::Driver>(stand_in_library()), 0);
  EXPECT_THAT(error_of([&] { cuda::Module(context, {"broken", "nonsense"}); }),
              AllOf(HasSubstr("broken"), HasSubstr("CUDA_ERROR_INVALID_PTX"), HasSubstr("is not PTX")));
  const std::string ptx = ".version 6.3 .entry stray() .reqntid 1 { st.global.u32 [64], 1; ret; }";
  EXPECT_THAT(error_of([&] { cuda::Module(context, {"wide", ptx, {{"stray", 1, 2048}}}); }),
              HasSubstr("needs 1 blocks of 2048 threads"));
  EXPECT_FALSE(cuda::has_failed_fatally());
  const cuda::Module module(context, {"stray", ptx, {{"stray", 1, 1}}});
  EXPECT_THAT(error_of([&] { context->timed([&] { module.run({}); }); }),
              HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS"));
  EXPECT_TRUE(cuda::has_failed_fatally());
  expects_tidiness = false;
}

}  // namespace
}  // namespace spanlight::test
