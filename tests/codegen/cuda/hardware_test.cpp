// Compares a real CUDA device with the CPU, where this machine has one.
#include <gtest/gtest.h>

#include "codegen/cuda/cuda_device.h"
#include "tests/codegen/cuda/cases.h"

namespace spanlight::test {
namespace {

TEST(CudaHardware, GivesTheAnswersOfTheCpu) {
  const DeviceStatus device = survey_cuda_devices().front();
  if (!device.available) GTEST_SKIP() << "skipped: " << device.description;
  for (const GraphCase& one : graph_cases())
    EXPECT_NO_THROW(compare_with_cpu(one, open_cuda_device(0))) << one.name << " on " << device.description;
}

}  // namespace
}  // namespace spanlight::test
