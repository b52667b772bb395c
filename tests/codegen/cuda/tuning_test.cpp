// Timing a schedule's candidates, on a device whose times the test makes up.
#include "codegen/schedule/gpu/tuning.h"

#include <gtest/gtest.h>

#include "codegen/cuda/architecture.h"
#include "codegen/schedule/gpu/schedule.h"
#include "core/runtime/device_queue.h"
#include "core/runtime/thread_pool.h"
#include "tests/codegen/cuda/cases.h"
#include "tests/support/scratch_folder.h"

namespace spanlight::test {
namespace {

class Clock : public DeviceQueue {
 public:
  std::shared_ptr<std::byte> allocate(int64_t /*bytes*/) override { return std::make_shared<std::byte>(); }
  void upload(const std::byte* /*host*/, std::byte* /*handle*/, int64_t /*bytes*/) override {}
  void download(std::byte* /*handle*/, std::byte* /*host*/, int64_t /*bytes*/) override {}
  double timed(const std::function<void()>& work) override {
    total_time = 0;
    work();
    return total_time;
  }

  double total_time = 0;
};

class TimedKernel : public Kernel {
 public:
  TimedKernel(Clock& clock, double time) : clock_(&clock), time_(time) {}
  void run(std::span<std::byte* const> /*buffers*/, ThreadPool& /*pool*/) const override {
    clock_->total_time += time_;
  }

 private:
  Clock* clock_;
  double time_;
};

TEST(Tuning, KeepsTheFastestForEachDeviceAndLeavesAPlannedChoice) {
  const PlacedCase placed("%x = input(name=x) : f32[300,300]  %y = matmul(%x, %x)  return %y", "cuda:0");
  const KernelArtifact untuned{kernel_source(placed.graph(), make_plan(placed.graph()).steps.at(1)),
                               cuda::target_for()};
  const auto candidates = codegen::schedule_for_gpu(untuned.source, untuned.target).candidates.at("tile");
  const ScratchFolder folder;
  Clock clock;
  ThreadPool pool(1);
  int trials = 0;
  const auto tuned = [&](KernelArtifact artifact, const char* device, const std::vector<double>& times) {
    const auto compile = [&](std::span<KernelArtifact> all) {
      std::vector<std::shared_ptr<const Kernel>> kernels;
      for (const KernelArtifact& one : all) {
        const auto rank =
            std::ranges::find(candidates, one.source.plan.choices.at("tile")) - candidates.begin();
        kernels.push_back(std::make_shared<TimedKernel>(clock, rank < std::ssize(times) ? times[rank] : 9));
      }
      ++trials;
      return kernels;
    };
    codegen::tune_kernels({&artifact, 1}, {clock, device, codegen::KernelCache(folder.root())}, pool,
                          compile);
    return artifact.source.plan.choices.at("tile");
  };
  EXPECT_EQ(tuned(untuned, "one", {3, 2, 1, 4}), candidates[2]);
  EXPECT_EQ(tuned(untuned, "one", {1, 2, 3, 4}), candidates[2]);
  EXPECT_EQ(trials, 1);
  EXPECT_EQ(tuned(untuned, "other", {1, 0.995, 3, 4}), candidates[0]);
  EXPECT_EQ(tuned(untuned, "quick", {0.1, 0.11, 0.002, 0.003}), candidates[2]);
  KernelArtifact planned = untuned;
  planned.source.plan.choices["tile"] = candidates[3];
  EXPECT_EQ(tuned(planned, "one", {}), candidates[3]);
}

}  // namespace
}  // namespace spanlight::test
