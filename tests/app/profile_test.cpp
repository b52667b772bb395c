// What a profile says beyond its times: peaks and floors, findings, memory, and runs in turn.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "app/backends/peaks.h"
#include "app/session/session.h"
#include "tests/app/shell.h"
#include "tests/support/error_of.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

using testing::HasSubstr;

std::string blocks_file() { return fixture_dir("profile_models") + "/blocks.pt2"; }

TEST(Peaks, OfThisMachineArePlausible) {
  const DevicePeaks host = measure_peaks("CPU", 1);
  EXPECT_EQ(host.device, "cpu:0");
  // Beyond any core's reach, were the work optimised away.
  EXPECT_THAT(host.flops_per_second, testing::AllOf(testing::Gt(0), testing::Lt(1e12)));
  EXPECT_THAT(host.bytes_per_second, testing::AllOf(testing::Gt(0), testing::Lt(1e12)));
  EXPECT_GE(host.cache_rates.at(0).bytes_per_second, host.bytes_per_second);
  EXPECT_THAT(error_of([] { measure_peaks("cuda:99", 1); }), HasSubstr("cuda:99"));
}

TEST(Peaks, AreMeasuredAgainOnlyWhenAKernelBeatsThem) {
  const std::vector<double> answers{1e9, 4e9, 3e9};
  size_t asked = 0;
  Peaks peaks([&](const std::string& device, int /*threads*/) {
    return DevicePeaks{device, answers.at(asked++), 1e9};
  });
  const auto floor_of_a_gigaflop_in = [&](double milliseconds) {
    RunReport profile{
        .kernels = {
            {.device = "cpu:0", .median_ms = milliseconds, .work = {.product_flops = 1'000'000'000}}}};
    peaks.add_floors(profile);
    return std::pair(profile.kernels[0].floor_ms, asked);
  };
  EXPECT_EQ(floor_of_a_gigaflop_in(2000), std::pair(1000.0, size_t{1}));
  EXPECT_EQ(floor_of_a_gigaflop_in(1000), std::pair(1000.0, size_t{1}));
  EXPECT_EQ(floor_of_a_gigaflop_in(500), std::pair(250.0, size_t{2}));
  EXPECT_EQ(floor_of_a_gigaflop_in(200), std::pair(200.0, size_t{3}))
      << "No floor lies above a measured time";
  EXPECT_EQ(floor_of_a_gigaflop_in(200), std::pair(200.0, size_t{3})) << "Measuring again did not help";
  EXPECT_EQ(floor_of_a_gigaflop_in(900), std::pair(250.0, size_t{3})) << "The higher peak stays";
}

TEST(Profile, GivesFloorsGroupsFindingsAndMemory) {
  const Json run = spanlight("run " + blocks_file() + " --profile --repeat 5 --threads 1 --json").json();
  for (const Json& kernel : run["kernels"]) {
    EXPECT_GT(kernel["floor_ms"], 0);
    EXPECT_LE(kernel["floor_ms"], kernel["median_ms"]);
    EXPECT_EQ(kernel["bound"], kernel["ops"][0] == "matmul" ? "memory" : "latency") << kernel["name"];
  }
  EXPECT_EQ(run["groups"]["role"][0]["name"], "layers.*.mlp");
  EXPECT_EQ(run["groups"]["class"][0]["name"], "Linear");
  EXPECT_EQ(run["groups"]["op"][0]["members"], 12);
  EXPECT_EQ(run["findings"][0]["kind"], "weights");
  EXPECT_EQ(run["steady"], run["disturbances"].empty());
  const Json& memory = run["memory"];
  EXPECT_GE(memory["weights_bytes"], 12 * 256 * 1024 * 4);
  EXPECT_EQ(memory["io_bytes"], 2 * 256 * 4);
  EXPECT_EQ(memory["total_bytes"],
            memory["weights_bytes"].get<int64_t>() + memory["state_bytes"].get<int64_t>() +
                memory["io_bytes"].get<int64_t>() + memory["arena_bytes"].get<int64_t>());
}

TEST(Profile, PrintsItsFindingsAndTriesTheirRemedies) {
  const Outcome outcome = spanlight("run " + blocks_file() + " --repeat 3 --threads 1 --group-by class");
  EXPECT_THAT(outcome.out, testing::ContainsRegex("12 +memory +Linear"));
  EXPECT_THAT(outcome.out, HasSubstr("Bound by reading weights"));
  EXPECT_THAT(outcome.out, HasSubstr("weights 12.6 MB"));
  const std::string tiny = fixture_dir("profile_models") + "/tiny.pt2";
  EXPECT_THAT(spanlight("run " + tiny + " --offload libtorch --try --repeat 9").out,
              testing::ContainsRegex(
                  "Try --offload native, which takes the whole run from [^\n]*\n +Measured: .* → "));
}

TEST(Profile, ComparesWithOtherRulesInTurn) {
  const std::string run = "run " + blocks_file() + " --precision w8 --repeat 4 ";
  const Json both = spanlight(run + "--against '--precision w4' --json").json();
  EXPECT_EQ(both["against"]["baseline_runs_ms"].size(), 4U);
  EXPECT_EQ(both["against"]["median_ms"], both["median_ms"]);
  EXPECT_THAT(spanlight(run + "--against ''").out, HasSubstr("against the baseline: "));
  EXPECT_THAT(spanlight(run + "--against '--precision nosuch=w8'").err,
              HasSubstr("warning: --against: The rule 'nosuch=w8' matches no scope"));
  for (const char* misuse :
       {"--against '--seed 3'", "--against '--precision w3'", "--against other.pt2", "--seconds 2"})
    EXPECT_EQ(spanlight(run + misuse).status, 2) << misuse;
}

TEST(Profile, InTurnEachSideRunsItsOwnRulesAndTheSessionKeepsItsOwn) {
  Session session;
  const ModelOptions plain{.path = blocks_file()};
  const ModelOptions narrow{.path = blocks_file(), .precisions = {{"", Precision::W8}}};
  const auto [baseline, own] =
      session.alternate({.model = narrow, .baseline = plain, .repeat = 2, .profile = true});
  EXPECT_EQ(std::ranges::count(baseline.kernels, "w8", &KernelProfile::precision), 0);
  EXPECT_EQ(std::ranges::count(own.report.kernels, "w8", &KernelProfile::precision), 12);
  const Measurement again = session.run({narrow, 1});
  EXPECT_EQ(again.report.compile_ms, own.report.compile_ms) << "It is the same program";
  EXPECT_EQ(again.outputs.at(0).number(0), own.outputs.at(0).number(0));
}

}  // namespace
}  // namespace spanlight::test
