// What tells a run that can be trusted from one that cannot, and how two programs take turns.
#include "core/runtime/steadiness.h"

#include <gmock/gmock.h>
#include <sched.h>
#include <unistd.h>

#include "core/runtime/measure.h"
#include "core/support/text.h"
#include "tests/support/ir_parser.h"
#include "tests/support/lowering.h"
#include "tests/support/scratch_folder.h"

namespace spanlight::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Steadiness, ReadsTheSystemsCountersOfThisProcessAndItsCores) {
  const ScratchFolder folder;
  folder.write("proc/stat", cat("cpu  9 9 9 9 9 9 9 9 0 0\ncpu", sched_getcpu(),
                                " 100 20 30 999 999 0 0 7 0 0\ncpu1023 500 0 0 0 0 0 0 500 0 0\nintr 5\n"));
  folder.write("proc/self/stat", "12 (a (b) c) R 1 2 3 4 5 6 7 8 9 10 40 10 0 0\n");
  folder.write("proc/self/task/12/schedstat", "900 3000000 1\n");
  folder.write("proc/self/task/13/schedstat", "900 4000000 1\n");
  folder.write("proc/self/cgroup", "0::/\n");
  folder.write("sys/fs/cgroup/cpu.stat", "usage_usec 1\nthrottled_usec 5000\n");
  const double tick = 1000 / static_cast<double>(sysconf(_SC_CLK_TCK));
  const CpuTimes times = read_cpu_times(folder.root());
  EXPECT_DOUBLE_EQ(times.waited, 7);
  EXPECT_DOUBLE_EQ(times.others, 100 * tick);
  EXPECT_DOUBLE_EQ(times.stolen, (7 * tick) + 5);
  EXPECT_EQ(read_cpu_times(folder.path("nothing")).others, 0);
}

TEST(Steadiness, OnlyWaitingForOtherProcessesIsLostTime) {
  EXPECT_NEAR(lost_fraction({}, {.waited = 1000, .others = 1500}, 1000, 2), 0.5, 0.01);
  EXPECT_NEAR(lost_fraction({}, {.stolen = 500}, 1000, 2), 0.25, 0.01);
  EXPECT_EQ(lost_fraction({}, {.waited = 1000}, 1000, 2), 0) << "Our own threads crowd one another";
  EXPECT_EQ(lost_fraction({}, {.others = 9000}, 1000, 2), 0) << "There are cores enough";
  EXPECT_EQ(lost_fraction({}, {.waited = 4, .others = 20}, 1.9, 2), 0) << "Too short to tell";
}

TEST(Steadiness, NamesEachSignOfADisturbance) {
  const std::vector<double> calm{95, 96, 95, 97, 629};
  EXPECT_THAT(find_disturbances(0.02, calm, {{10, 11, 10, 10, 12}, {0.001, 0.009, 0.001, 0.005}}), IsEmpty());
  EXPECT_THAT(find_disturbances(0.4, calm, {}), ElementsAre("other work took 40% of the threads' time"));
  EXPECT_THAT(find_disturbances(0, {95, 629, 100, 300, 200}, {}),
              ElementsAre("half of the runs lie outside 100 ms to 300 ms"));
  EXPECT_THAT(find_disturbances(0, calm, {{5, 23, 9, 15, 6}}),
              ElementsAre("5 equal kernels took from 5.00 ms to 23.0 ms"));
}

/// Its kernels compute nothing, and write their device's letter to a log.
class LoggingDevice final : public Device {
 public:
  LoggingDevice(char letter, std::string& log) : kernel_(std::make_shared<Logger>(letter, log)) {}
  Target target() const override { return {}; }
  std::vector<std::shared_ptr<const Kernel>> load(std::span<KernelArtifact> kernels, ThreadPool& /*pool*/,
                                                  const Progress& /*progress*/) override {
    return std::vector(kernels.size(), kernel_);
  }

 private:
  class Logger final : public Kernel {
   public:
    Logger(char letter, std::string& log) : letter_(letter), log_(&log) {}
    void run(std::span<std::byte* const> /*buffers*/, ThreadPool& pool) const override {
      *log_ += letter_;
      pool.parallel_for(3, [](const ThreadPool::Batch& /*batch*/) {});
    }

   private:
    char letter_;
    std::string* log_;
  };

  std::shared_ptr<const Kernel> kernel_;
};

class TwoPrograms : public testing::Test {
 protected:
  Program program(char letter) {
    const auto device = std::make_shared<LoggingDevice>(letter, log);
    return {make_artifact(final_graph(parsed)),
            parsed.origins,
            {.threads = 1,
             .devices = [device](const VirtualDevice&, Backend) { return std::shared_ptr<Device>(device); }}};
  }

  ParsedGraph parsed = parse_graph("%x = input(name=x) : f32[2]  %y = neg(%x)  return %y");
  std::vector<Tensor> inputs{Tensor::from_values(DType::Float32, {2}, {1, 2})};
  std::string log;
  Program first = program('a');
  Program second = program('b');
};

TEST_F(TwoPrograms, TakeTurnsAndEachGetsAllItsRuns) {
  const auto [baseline, measurement] =
      measure_in_turn(first, second, inputs, {.repeat = 20, .profile = true});
  EXPECT_EQ(baseline.runs_ms.size(), 20U);
  EXPECT_EQ(measurement.report.runs_ms.size(), 20U);
  EXPECT_EQ(measurement.report.kernels.at(0).tasks, 3);
  log.erase(std::ranges::unique(log).begin(), log.end());
  EXPECT_EQ(log, "ababababababababababab") << "A warm-up, and ten turns";
}

TEST_F(TwoPrograms, TheTimeToMeasureBoundsTheRuns) {
  EXPECT_LE(measure(first, inputs, {.seconds = 0.02}).report.runs_ms.size(), 20U);
  EXPECT_EQ(measure(first, inputs, {.seconds = 1e-9}).report.runs_ms.size(), 5U);
}

}  // namespace
}  // namespace spanlight::test
