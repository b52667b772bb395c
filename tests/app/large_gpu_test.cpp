// What the GPU's schedules make of an H100's 132 multiprocessors. That needs no GPU: launches are counted,
// not timed.
#include <gtest/gtest.h>

#include "app/session/session.h"
#include "codegen/cuda/architecture.h"
#include "codegen/loops/warps.h"
#include "codegen/schedule/gpu/schedule.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

/// In instructions of one item. A launch with fewer is over about as soon as it has started.
constexpr double kBrief = 150;

class LargeGpu : public testing::TestWithParam<const char*> {};

TEST_P(LargeGpu, EveryLaunchHasWholeWarpsAndWorkForMostMultiprocessors) {
  const Target target = cuda::target_for(90);
  ASSERT_EQ(target.compute_units, 132);
  Session session;
  for (const Precision precision : {Precision::Float32, Precision::BFloat16}) {
    const ModelOptions model{.path = cat(fixture_dir("many_cores_models"), '/', GetParam(), ".pt2"),
                             .device = parse_device("cuda:0"),
                             .precisions = {{"*", precision}}};
    int filling = 0;
    for (const KernelArtifact& kernel : make_artifact(session.final_graph(model)).kernels) {
      if (kernel.device.is_host()) continue;
      const codegen::LoopProgram program = codegen::schedule_for_gpu(kernel.source, target);
      for (const codegen::Phase& phase : program.phases) {
        const std::string about = cat(program.name, ": ", join(program.description, "; "));
        EXPECT_GE(phase.group_size, codegen::kWarp) << about;
        if (2 * phase.tasks >= target.compute_units) {
          ++filling;
        } else {
          // With a block for each result, the rest of the cost is in combining its sum and in the epilogue.
          const bool is_fully_shared = phase.tasks == kernel.source.anchor().type().elements();
          EXPECT_LT(estimate_cost(program, phase.body), is_fully_shared ? 2 * kBrief : kBrief) << about;
        }
      }
    }
    EXPECT_GT(filling, 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Architectures, LargeGpu,
                         testing::Values("resnet18", "resnet50", "mobilenet_v2", "efficientnet_b0",
                                         "vit_b_16", "bert_base", "gpt2"),
                         [](const auto& each) { return std::string(each.param); });

}  // namespace
}  // namespace spanlight::test
