// What the CPU's schedules make of many threads. That needs no such machine: tasks are counted, not timed.
#include <gtest/gtest.h>

#include "app/session/session.h"
#include "codegen/llvm/cpu_device.h"
#include "codegen/schedule/cpu/schedule.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

constexpr int kThreads = 64;
/// One turn of somewhat fewer tasks than threads ends sooner than two turns of somewhat more.
constexpr int64_t kFewestTasks = kThreads * 3 / 4;
/// A classifier's one row has a task for each panel of its weight, and those are packed for any threads.
constexpr int64_t kFewestTasksOfOneRow = kThreads / 4;
/// In instructions. Below this, a thread's share would be over in a few microseconds.
constexpr double kCostly = kThreads * 10000.0;

ModelOptions model(const std::string& name) {
  return {.path = cat(fixture_dir("many_cores_models"), '/', name, ".pt2")};
}

class ManyCores : public testing::TestWithParam<const char*> {};

TEST_P(ManyCores, EveryCostlyKernelHasWorkForThem) {
  Session session;
  Target target = host_target();
  target.threads = kThreads;
  int costly = 0;
  for (const KernelArtifact& kernel : make_artifact(session.final_graph(model(GetParam()))).kernels) {
    const codegen::LoopProgram program = codegen::schedule(kernel.source, target);
    const Shape& shape = kernel.source.anchor().type().shape;
    const bool is_one_row =
        kernel.source.plan.kind == KernelKind::Matmul && element_count(shape) == shape.back();
    for (const codegen::Phase& phase : program.phases) {
      const double cost = estimate_cost(program, phase.body);
      if (cost < kCostly) continue;
      ++costly;
      EXPECT_GE(phase.tasks, is_one_row ? kFewestTasksOfOneRow : kFewestTasks)
          << program.name << " costs " << cost << ": " << join(program.description, "; ");
    }
  }
  EXPECT_GT(costly, 0);
}

INSTANTIATE_TEST_SUITE_P(Architectures, ManyCores,
                         testing::Values("resnet18", "resnet50", "mobilenet_v2", "efficientnet_b0",
                                         "vit_b_16", "bert_base", "gpt2", "long_rows"),
                         [](const auto& each) { return std::string(each.param); });

void expect_same_bits_on_any_threads(const std::string& name) {
  Session session;
  const auto run = [&](int threads) {
    std::vector<std::vector<std::byte>> outputs;
    for (const Tensor& output : session.run({.model = model(name), .repeat = 1, .threads = threads}).outputs)
      outputs.emplace_back(output.data.get(), output.data.get() + output.type.bytes());
    return outputs;
  };
  const auto alone = run(1);
  ASSERT_FALSE(alone.empty());
  for (const int threads : {2, kThreads}) {
    const auto shared = run(threads);
    for (size_t index = 0; index < alone.size(); ++index)
      EXPECT_TRUE(shared.at(index) == alone[index]) << "output " << index << " on " << threads << " threads";
  }
}

TEST(SplitRows, GiveTheSameBitsOnAnyThreads) { expect_same_bits_on_any_threads("long_rows"); }

TEST(StripsAndShortTiles, GiveTheSameBitsOnAnyThreads) { expect_same_bits_on_any_threads("mobile_blocks"); }

TEST(SplitRows, AgreeWithLibTorch) {
  const VerifyReport report = Session().verify({.model = model("long_rows"), .threads = kThreads});
  EXPECT_TRUE(report.passed) << report.summary;
}

}  // namespace
}  // namespace spanlight::test
