// Compares a real CUDA device with the CPU, where this machine has one.
#include <gtest/gtest.h>

#include "codegen/cuda/cuda_device.h"
#include "tests/codegen/cuda/cases.h"
#include "tests/codegen/cuda/kit/replay.h"

namespace spanlight::test {
namespace {

TEST(CudaHardware, GivesTheAnswersOfTheCpu) {
  const DeviceStatus device = survey_cuda_devices().front();
  if (!device.available) GTEST_SKIP() << "skipped: " << device.description;
  for (const GraphCase& one : graph_cases()) {
    const auto compare = [&] {
      const std::vector<Tensor> actual = PlacedCase(one.text, one.device).run(open_cuda_device(0));
      const std::vector<Tensor> expected = PlacedCase(one.text, "cpu:0").run();
      for (size_t index = 0; index < expected.size(); ++index)
        require_agreement(to_string(expected[index].type.dtype), bytes_of(actual[index]),
                          bytes_of(expected[index]));
    };
    EXPECT_NO_THROW(compare()) << one.name << " on " << device.description;
  }
}

}  // namespace
}  // namespace spanlight::test
