// The search for faster rules, on planted times and errors.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "app/tune/rule_list.h"
#include "app/tune/search.h"
#include "core/passes/scope_rules.h"
#include "core/tune/tune_wording.h"
#include "core/tune/tuned_rules.h"
#include "tests/app/planted_bench.h"
#include "tests/support/error_of.h"

namespace spanlight::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class TuneSearch : public testing::Test {
 protected:
  void run(double max_error, double seconds = 60) {
    request.max_error = max_error;
    request.seconds = seconds;
    report = tuning::search(
        bench, request,
        {[](const std::string&) {}, [this](const TuneReport& one) { interim.push_back(one); }});
  }

  const TunePoint& best() const { return report.points.at(report.best.value()); }
  ModelOptions best_rules() const { return with_rules({}, best().rules); }
  std::vector<std::string> best_values() const {
    std::vector<std::string> values;
    for (const TunedRule& rule : best().rules) values.push_back(rule.value);
    return values;
  }

  /// Of the single precisions within the error.
  double best_single_ms() {
    double least = INFINITY;
    for (const Precision precision : kPrecisions) {
      const ModelOptions rules{.precisions = {{"", precision}}};
      if (bench.deviations(rules, bench.samples(), bench.samples()).all.error <= request.max_error)
        least = std::min(least, bench.true_ms(rules));
    }
    return least;
  }

  PlantedBench bench;
  TuneRequest request;
  TuneReport report;
  std::vector<TuneReport> interim;
};

TEST_F(TuneSearch, FindsTheOneLayerWithOutliersInFewTrials) {
  bench.outliers = {{"blocks.5.mlp.down", 0.5}};
  bench.layer_ms["bfloat16"] = 0.99;
  run(0.02);
  EXPECT_EQ(bench.precision_of(best_rules(), "blocks.4.mlp.down"), "int8");
  ASSERT_THAT(best_values(), ElementsAre("int8", testing::StartsWith("blocks.5.mlp.down=")));
  EXPECT_EQ(best().rules[1].reason, "1 layer: int8 there alone causes an error of ≈0.5.");
  EXPECT_LE(best().error, 0.02);
  EXPECT_LT(report.trials, std::ssize(bench.layers()));
  EXPECT_TRUE(report.is_complete);
}

TEST_F(TuneSearch, SpellsEqualLayersAsOneRule) {
  for (int block = 0; block < 8; ++block) bench.outliers[cat("blocks.", block, ".mlp.down")] = 0.1;
  run(0.02);
  EXPECT_LE(best().rules.size(), 4U);
  for (const char* block : {"blocks.0.", "blocks.7."}) {
    EXPECT_EQ(bench.precision_of(best_rules(), cat(block, "mlp.down")), "bfloat16");
    EXPECT_EQ(bench.precision_of(best_rules(), cat(block, "attention")), "bfloat16");
    EXPECT_EQ(bench.precision_of(best_rules(), cat(block, "attention.qkv")), "int8");
    EXPECT_EQ(bench.precision_of(best_rules(), cat(block, "mlp.up")), "int8");
  }
}

TEST_F(TuneSearch, KeepsASinglePrecisionWhereConversionsEatWhatAMixGains) {
  for (int block = 0; block < 8; ++block) bench.outliers[cat("blocks.", block, ".mlp.down")] = 0.1;
  bench.layer_ms["float32"] = bench.layer_ms["float16"] = bench.layer_ms["w8"] = 5;
  bench.conversion_ms = 6;
  run(0.02);
  EXPECT_THAT(best_values(), ElementsAre("bfloat16"));
  EXPECT_GT(report.points.size(), 6U) << "No mix was measured";
}

TEST_F(TuneSearch, IsNoSlowerThanASinglePrecisionHoweverShortTheBudgetAndNoisyTheMachine) {
  std::mt19937 random(1);
  for (const double seconds : {0.01, 3.0, 60.0}) {
    for (const double max_error : {0.0, 0.001, 0.004, 0.007, 0.02}) {
      SCOPED_TRACE(cat(seconds, " s, ", max_error));
      bench = {};
      bench.conversion_ms = 1;
      // Until the final, mixes seem far faster than they are.
      bench.disturbance = [&](bool is_final, size_t rules) {
        return is_final ? 1 : std::uniform_real_distribution(0.95, 1.05)(random) * (rules > 1 ? 0.3 : 1);
      };
      run(max_error, seconds);
      EXPECT_LE(best().error, max_error);
      EXPECT_LE(bench.true_ms(best_rules()), 1.03 * best_single_ms());
    }
  }
}

TEST_F(TuneSearch, KeepsToItsBudgetAndSaysWhatItLeftOut) {
  bench.factors["dnnl"] = [](const std::string&) { return 2; };
  run(0.005, 9);
  EXPECT_LE(report.seconds, 9.5);
  EXPECT_THAT(report.notes, Contains(HasSubstr("no time to try")));
}

TEST_F(TuneSearch, TakesABackendOnlyForTheLayersThatGainByIt) {
  bench.factors["dnnl"] = [](const std::string& path) { return path.ends_with("mlp.up") ? 0.5 : 1.5; };
  request.searches = {"backend"};
  run(0.02);
  EXPECT_EQ(flags_text(best().rules), "--offload 'blocks.*.mlp.up=dnnl'");
  EXPECT_EQ(best().rules[0].reason, "8 layers: ≈4.00 ms, against ≈8.00 ms with native.");
}

TEST_F(TuneSearch, MovesLayersToADeviceOnlyWhereThatPaysForTheCopies) {
  request.searches = {"device"};
  for (const auto& [copy_ms, flags] : {std::pair{0.01, "--place 'blocks.*.mlp.up=cuda:0'"}, {1.0, ""}}) {
    bench.factors["cuda:0"] = [](const std::string& path) { return path.ends_with("mlp.up") ? 0.1 : 2; };
    bench.copy_ms = copy_ms;
    run(0.02, 600);
    EXPECT_EQ(flags_text(best().rules), flags);
  }
}

TEST_F(TuneSearch, DropsALeaderThatFailsOnTheSamplesThatWereHeldOut) {
  bench.sample_count = 40;
  bench.calibrates = true;
  bench.late_outliers = {{"head", 0.023}};
  bench.first_odd_sample = 20;
  run(0.02);
  const TunePoint& int8 = report.points.at(1);
  EXPECT_EQ(flags_text(int8.rules), "--precision int8 --calibrate 20");
  EXPECT_LT(int8.error, 0.02);
  EXPECT_GT(int8.held_out_error, 0.02);
  EXPECT_NE(bench.precision_of(best_rules(), "head"), "int8");
  EXPECT_EQ(best().samples, 40);
  EXPECT_LE(best().held_out_error.value(), 0.02);
  for (const auto& [count, calibrating] : std::span(bench.error_runs).subspan(1)) {
    EXPECT_EQ(calibrating, 20U);
    EXPECT_TRUE(count <= 20 || count == 40);
  }
}

TEST_F(TuneSearch, MixesWhereAPrecisionMissesTheErrorOnlyOnAllSamples) {
  bench.sample_count = 40;
  bench.first_odd_sample = 20;
  for (const tuning::Layer& layer : bench.layers())
    bench.late_outliers[bench.origins()[layer.scope].path] = 0.005;
  bench.layer_ms["bfloat16"] = 1;
  run(0.018);
  EXPECT_LE(best().held_out_error.value(), 0.018);
  EXPECT_LT(bench.true_ms(best_rules()), 0.9 * best_single_ms());
}

TEST_F(TuneSearch, SaysWhereNothingBeatsTheBaseline) {
  run(0.001);
  ASSERT_NE(report.best, 0U);
  bench = {};
  bench.layer_error["bfloat16"] = bench.layer_error["int8"] = bench.layer_error["w8"] = 0.01;
  run(0.001);
  EXPECT_EQ(report.best, 0U);
  EXPECT_THAT(tuning_summary(report),
              HasSubstr("Nothing beats the baseline's 33.0 ms within an error of 0.001."));
}

TEST_F(TuneSearch, NamesTheLeastErrorWhereTheLimitCannotBeReached) {
  bench.least_error = 0.03;
  EXPECT_THAT(error_of([&] { run(0.01); }),
              HasSubstr("No rules keep the error within 0.01: the least is 0.03"));
  bench.least_error = 0;
  request.model.precisions = {{"head", Precision::W4}};
  EXPECT_THAT(error_of([&] { run(0.01); }), HasSubstr("The precisions that you gave stay"));
}

TEST_F(TuneSearch, KeepsTheRulesThatWereGivenForLayersAndReplacesThoseForTheModel) {
  request.model.precisions = {{"", Precision::W4}, {"head", Precision::Float32}};
  request.searches = {"precision"};
  run(0.05);
  EXPECT_EQ(bench.precision_of(best_rules(), "head"), "float32");
  EXPECT_EQ(bench.precision_of(best_rules(), "blocks.2.mlp.up"), "int8");
  EXPECT_EQ(best().rules.back().reason, "You gave it.");
  EXPECT_THAT(tuning_summary(report), HasSubstr("is over the limit"));
}

TEST_F(TuneSearch, GoesOnWhereRulesCannotRun) {
  bench.broken = "int8";
  run(0.02);
  EXPECT_THAT(best_values(), ElementsAre("bfloat16"));
  EXPECT_THAT(report.notes, Contains("--precision int8 could not run. It does not compile."));
}

TEST_F(TuneSearch, EachReportOnTheWayHasABestWithinTheErrorAndATrueFrontier) {
  bench.outliers = {{"blocks.2.attention.qkv", 0.05}};
  run(0.008);
  interim.push_back(report);
  ASSERT_GT(interim.size(), 6U);
  for (const TuneReport& one : interim) {
    const TunePoint& leader = one.points.at(one.best.value());
    EXPECT_LE(leader.error, 0.008);
    EXPECT_TRUE(leader.is_on_frontier);
    for (const TunePoint& point : one.points) {
      if (!point.is_on_frontier || &point == &leader) continue;
      EXPECT_NE(point.error < leader.error, point.median_ms < leader.median_ms);
    }
  }
  EXPECT_FALSE(interim.front().is_complete);
}

TEST(RuleLister, GivesEachLayerWhatItWants) {
  const PlantedBench bench;
  const tuning::RuleLister lister(bench.origins(), bench.layers());
  std::mt19937 random(2);
  for (int round = 0; round < 100; ++round) {
    std::vector<tuning::Wish> wishes(bench.layers().size());
    for (tuning::Wish& wish : wishes) wish.chosen = random() % 3;
    const auto listed = lister.list(wishes, 2 * wishes.size());
    ModelOptions options;
    for (const tuning::ListedRule& rule : listed.value())
      options.precisions.push_back({rule.glob, kPrecisions.at(rule.value)});
    const ScopeRules rules(bench.origins(), options);
    for (size_t layer = 0; layer < wishes.size(); ++layer) {
      const SpanId span = bench.origins()[bench.layers()[layer].scope].spans.front();
      ASSERT_EQ(rules.precision(span)->precision, kPrecisions.at(wishes[layer].chosen));
    }
    EXPECT_FALSE(lister.list(wishes, 3));
  }
}

TEST(TunedRules, CanSetOnlyRules) {
  const ModelOptions options{.path = "m.pt2", .offloads = {{"", Backend("dnnl")}}};
  EXPECT_TRUE(with_rules(options, {{"precisions", "a.*=w8"}}) ==
              (ModelOptions{.path = "m.pt2", .precisions = {{"a.*", Precision::W8}}}));
  EXPECT_THAT(error_of([&] { with_rules(options, {{"launcher", "echo"}}); }), HasSubstr("no kind of rule"));
}

}  // namespace
}  // namespace spanlight::test
