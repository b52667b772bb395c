// The OpenCL device itself: how it is found and described, its clock, and its failures.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "codegen/opencl/context.h"
#include "codegen/opencl/opencl_device.h"
#include "codegen/opencl/source.h"
#include "core/runtime/thread_pool.h"
#include "tests/codegen/kernel_case.h"
#include "tests/support/error_of.h"

namespace spanlight::test {
namespace {

using enum DType;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST(OpenCl, PoclIsCalledACpu) {
  const std::vector<DeviceStatus> devices = survey_opencl();
  ASSERT_TRUE(devices.at(0).available) << devices[0].description;
  EXPECT_EQ(devices[0].name, "opencl:0");
  const auto pocl = std::ranges::find_if(devices, [](const DeviceStatus& device) {
    return device.description.find("Portable Computing Language") != std::string::npos;
  });
  if (pocl == devices.end()) GTEST_SKIP() << "skipped: no device is PoCL's";
  EXPECT_THAT(pocl->description, StartsWith("OpenCL on a CPU"));
}

TEST(OpenCl, SaysWhatItCannotDo) {
  EXPECT_THAT(error_of([] { open_opencl(99); }), HasSubstr("There is no opencl:99"));
  codegen::opencl::Context context(codegen::opencl::find_hardware().front());
  EXPECT_THAT(error_of([&] { context.allocate(context.hardware().largest_allocation + 1); }),
              HasSubstr("more than this OpenCL device allocates at once"));
  EXPECT_THAT(error_of([&] { context.build("__kernel void broken() { undeclared = 1; }"); }),
              HasSubstr("undeclared"));
}

TEST(OpenCl, NoTextOfAModelReachesTheSource) {
  KernelCase kernel(0);
  KernelSource source =
      kernel.source(kernel.op("neg", {kernel.builder().input("layer_name", {Float32, {3}})}));
  source.name = "layer_name";
  EXPECT_THAT(codegen::opencl_source(std::array{codegen::schedule_for_gpu(source, {})}),
              Not(HasSubstr("layer_name")));
}

TEST(OpenCl, AKernelRunsAndIsTimedAfterAFault) {
  KernelCase kernel(0);
  const Value table = kernel.input({Int64, {2}});
  const Value picked =
      kernel.op("gather", {table, kernel.input({Int64, {2}})}, {{"axis", 0}, {"wrap", false}});
  ThreadPool pool(1);
  const std::shared_ptr<Device> device = open_opencl(0);
  const auto compiled = load_kernel(*device, kernel.source(picked), pool);
  DeviceQueue& queue = *device->queue();
  using Pair = std::array<int64_t, 2>;
  const auto input = queue.allocate(sizeof(Pair));
  const auto output = queue.allocate(sizeof(Pair));
  const auto run_on = [&](Pair values) {
    queue.upload(reinterpret_cast<std::byte*>(values.data()), input.get(), sizeof(Pair));
    EXPECT_GT(queue.timed([&] { compiled->run(std::array{input.get(), input.get(), output.get()}, pool); }),
              0);
    compiled->raise_fault();
    queue.download(output.get(), reinterpret_cast<std::byte*>(values.data()), sizeof(Pair));
    return values;
  };
  EXPECT_THAT(error_of([&] { run_on({0, 2}); }), HasSubstr("index 2 is out of range"));
  EXPECT_EQ(run_on({1, 0}), (Pair{0, 1}));
}

}  // namespace
}  // namespace spanlight::test
