#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "core/support/text.h"
#include "tests/ui/test_model.h"
#include "ui/logic/charts/accuracy_figure.h"
#include "ui/logic/charts/run_comparison.h"
#include "ui/logic/charts/run_differences.h"
#include "ui/logic/charts/run_figures.h"
#include "ui/logic/charts/tensor_choices.h"
#include "ui/logic/rules.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

std::string tick_texts(const Axis& axis, int most) {
  std::vector<std::string> texts;
  for (const Tick& tick : ticks_of(axis, most)) texts.push_back(tick.text);
  return join(texts, "|");
}

TEST(Ticks, TakeTheUnitThatSuitsTheirSize) {
  EXPECT_EQ(tick_texts({0, 0.0065, Unit::Time}, 4), "0|2 µs|4 µs|6 µs");
  EXPECT_EQ(tick_texts({0, 13, Unit::Time}, 3), "0|5 ms|10 ms");
  EXPECT_EQ(tick_texts({0, 1700, Unit::Time}, 4), "0|0.5 s|1 s|1.5 s");
  EXPECT_EQ(tick_texts({0, 5e6, Unit::Bytes}, 3), "0|2 MB|4 MB");
  EXPECT_EQ(tick_texts({0, 1.2, Unit::Count}, 5), "0|1");
  EXPECT_EQ(tick_texts({-0.3, 0.25}, 3), "-0.2|0|0.2");
  EXPECT_EQ(tick_texts({5e7, 3e11, Unit::Rate, true}, 5), "100 M|1 G|10 G|100 G");
  EXPECT_EQ(tick_texts({.low = -0.6, .high = 4.6, .names = {"a", "b", "c", "d", "e"}}, 3), "a|c|e");
  EXPECT_EQ(tick_texts({1, 1}, 3), "");
}

TEST(Ticks, LieInRangeAndDifferAtAnyZoom) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> power(-7, 7);
  for (int round = 0; round < 500; ++round) {
    const double low = std::pow(10, power(random));
    const Axis axis{low, low * (1 + std::pow(10, power(random))), Unit::Time};
    const std::vector<Tick> ticks = ticks_of(axis, 6);
    ASSERT_TRUE(ticks.size() >= 2 && ticks.size() <= 7) << axis.low << ' ' << axis.high;
    const double slack = (axis.high - axis.low) * 1e-6;
    EXPECT_TRUE(ticks.front().position >= axis.low - slack && ticks.back().position <= axis.high + slack);
    EXPECT_EQ(std::ranges::adjacent_find(ticks, {}, &Tick::text), ticks.end()) << tick_texts(axis, 6);
    EXPECT_FALSE(ticks_of(logarithmic_axis(axis.low, axis.high, Unit::Rate), 4).empty());
  }
}

/// The six kernels of `residual_model` take 1 to 6 ms, one after the other, with a copy before the last.
class Charts : public testing::Test {
 protected:
  static RunReport timed(RunReport report) {
    report.copies = {{{999}, "cpu:0", "opencl:0", report.kernels.back().spans, 64, 2, 2}};
    report.kernels.back().device = "opencl:0";
    double clock = 0;
    for (uint32_t index = 0; index < report.kernels.size(); ++index) {
      if (index == 5) report.timeline.events.push_back({true, 0, std::exchange(clock, clock + 2), 2, 64});
      const double length = report.kernels[index].median_ms;
      report.timeline.events.push_back(
          {false, index, std::exchange(clock, clock + length), length, index == 3 ? 900 : 100});
    }
    report.timeline.length_ms = report.median_ms = 25;
    report.copies_ms = 2;
    report.outside_ms = 0.5;
    report.arena_bytes = 1000;
    report.runs_ms.assign(16, 25);
    return report;
  }
  ScopeId scope(const std::string& path) const { return *origins.find_scope(path); }
  Parts parts(const Items& items, const Selection& selection) const {
    return items.parts(selection, {origins, selection});
  }
  /// Against a run in which a kernel takes another time.
  RunComparison compared(size_t kernel, double milliseconds, double spread_ms = 0,
                         const std::vector<std::string>& globs = {}) const {
    RunReport after = timings.report;
    after.median_ms += milliseconds - std::exchange(after.kernels[kernel].median_ms, milliseconds);
    after.kernels[kernel].spread_ms = spread_ms;
    return {summarised(origins, timings.report), summarised(origins, after), globs};
  }

  std::shared_ptr<const BoxTree> tree = residual_model();
  const Origins& origins = tree->model().origins;
  Timings timings{origins, timed(profile_of(tree->stage()))};
  NamedProfile profile{origins, timings, {}};
};

TEST_F(Charts, EachLevelAddsUpToTheBarThatItDivides) {
  int levels = 0;
  const std::function<void(Level, double)> check = [&](Level level, double whole) {
    const LayerBars bars(profile, level);
    double sum = 0;
    for (const Box& box : bars.figure().boxes) {
      sum += box.top;
      if (const auto inside = bars.inside(box.item)) check(*inside, box.top);
    }
    EXPECT_NEAR(sum, whole, 1e-9);
    ++levels;
  };
  check({}, 21);
  EXPECT_GE(levels, 4);
}

TEST_F(Charts, ALevelNamesItsSlowestLayerAndListsItsKernels) {
  const LayerBars bars(profile, {scope("blocks")});
  EXPECT_EQ(bars.figure().finding, "Slowest in blocks: blocks.1, 9.00 ms of 14.0 ms");
  EXPECT_EQ(bars.steps(), (std::vector<ChartItem>{1, 2, 3, 4}));
  EXPECT_EQ(bars.items().selection(1), Selection::of(scope("blocks.1")));
  const Parts some = parts(bars.items(), Selection::of(scope("blocks.1.fc")));
  EXPECT_EQ(some[0], 0);
  EXPECT_FLOAT_EQ(some[1], timings.by_scope[scope("blocks.1.fc").value] / 9);
}

TEST_F(Charts, AFocusedNodePicksItsOwnStepAmongThoseThatShareItsSpans) {
  const Items steps = step_items(timings.report);
  EXPECT_EQ(parts(steps, Selection::of(scope("head"))), (Parts{0, 0, 0, 0, 0, 1, 1}));
  EXPECT_EQ(parts(steps, steps.selection(5)), (Parts{0, 0, 0, 0, 0, 1, 0}));
  EXPECT_EQ(parts(steps, steps.selection(6)), (Parts{0, 0, 0, 0, 0, 0, 1}));
}

TEST_F(Charts, TheTimelineHasALaneForEachDeviceAndTheCopies) {
  const LayerBars bars(profile, {});
  const Figure figure = timeline_figure(profile, bars);
  std::vector<std::string> boxes;
  for (const Box& box : figure.boxes) {
    if (box.item >= 5)
      boxes.push_back(cat(figure.y.names.at(std::lround(box.top - 0.3)), ' ', figure.caption(box.item), ' ',
                          number_text(box.left), '-', number_text(box.right)));
  }
  EXPECT_EQ(join(boxes, "|"),
            "layers stem 0-1|layers blocks 1-15|layers head 17-23|copies 64 B 15-17|opencl:0 head 17-23");
  EXPECT_EQ(timeline_items(profile, bars).selection(8), Selection::of(scope("blocks")));
}

TEST_F(Charts, TheRooflineSetsEachKernelUnderItsOwnDevice) {
  for (KernelProfile& kernel : timings.report.kernels) kernel.flops = 0;
  KernelProfile& first = timings.report.kernels[0];
  first.flops = first.bytes = 1'000'000;
  first.rounds = 2;
  EXPECT_TRUE(roofline_figure(profile).lines.empty());
  timings.report.peaks = {{first.device, 1e11, 8e9}};
  const Figure figure = roofline_figure(profile);
  ASSERT_EQ(figure.dots.size(), 1U);
  EXPECT_EQ(figure.dots[0].x, 1);
  EXPECT_EQ(figure.dots[0].y, 2e9);
  EXPECT_EQ(figure.lines.at(0).x.at(1), 12.5);
  EXPECT_EQ(figure.finding, "Kernels reach 25% of the roof, by time · 5 with no FLOP count left out");
  EXPECT_TRUE(figure.tooltip(0).ends_with("25.0% of the roof that memory sets"));
}

TEST_F(Charts, TheRooflineJudgesEachKernelByTheRoofOfItsPrecision) {
  std::vector<KernelProfile>& kernels = timings.report.kernels;
  kernels.resize(4);
  const std::vector<std::pair<std::string, std::string>> arithmetic{
      {"float32", "fma"}, {"int8", "vnni"}, {"int8", ""}, {"w4", "fma"}};
  for (size_t index = 0; index < kernels.size(); ++index) {
    KernelProfile& kernel = kernels[index];
    std::tie(kernel.precision, kernel.instructions) = arithmetic[index];
    kernel.flops = 50'000'000;
    kernel.bytes = 100'000;
    kernel.median_ms = 1;
  }
  timings.report.peaks = {{"cpu:0", 1e11, 8e9, "", {{"int8", 5e11}, {"bfloat16", 2e11}}}};
  const Figure figure = roofline_figure(profile);
  ASSERT_EQ(figure.lines.size(), 2U);
  EXPECT_EQ(figure.keys.at(0).name, "int8: 500 GFLOP/s");
  EXPECT_EQ(figure.lines[0].hue, figure.dots[1].hue);
  EXPECT_NE(figure.lines[0].hue, figure.dots[0].hue);
  EXPECT_TRUE(figure.tooltip(1).ends_with("10.0% of the roof that int8 arithmetic sets"));
  EXPECT_NE(figure.tooltip(1).find("int8 with vnni"), std::string::npos);
  for (const ChartItem plain : {0, 2, 3})
    EXPECT_TRUE(figure.tooltip(plain).ends_with("50.0% of the roof that float32 arithmetic sets"));
  EXPECT_EQ(figure.finding, "Kernels reach 40% of their roofs, by time");
}

TEST_F(Charts, PairedTermsShareOneHigherRoofAndWinogradKeepsThePlainOne) {
  const auto kernel = [](const char* kind, int64_t multiplied, int64_t direct) {
    return KernelProfile{.device = "cpu:0",
                         .flops = 90'000'000,
                         .bytes = 100'000,
                         .median_ms = 1,
                         .work = {.kind = kind, .product_flops = multiplied, .direct_flops = direct}};
  };
  timings.report.peaks = {{"cpu:0", 1e11, 8e9}};
  timings.report.kernels = {kernel("matmul", 60'000'000, 90'000'000),
                            kernel("convolution", 60'100'000, 90'000'000)};
  EXPECT_EQ(roofline_figure(profile).finding, "Kernels reach 60% of the roof, by time");
  timings.report.kernels = {kernel("convolution", 89'000'000, 356'000'000)};
  EXPECT_EQ(roofline_figure(profile).finding, "Kernels reach 90% of the roof, by time");
}

TEST_F(Charts, TheArenaNamesItsPeakAndTheAccountsAddUp) {
  EXPECT_TRUE(arena_figure(profile).finding.starts_with("At most 900 B in use, in blocks.1.fc"));
  EXPECT_TRUE(accounts_text(timings).starts_with(
      "Run 25.0 ms = kernels 21.0 ms + copies 2.00 ms + outside kernels 500 µs + jitter 1.50 ms"));
  EXPECT_EQ(shapes_text({.operand_types = {"f32[2,3]", "i64[]"}, .result_types = {"f16[4]"}}),
            "2×3, i64 scalar → f16 4");
}

TEST(Latency, CountsEveryRunButAStalledOneWhichItNames) {
  RunReport report{.median_ms = 11};
  for (int run = 0; run < 99; ++run) report.runs_ms.push_back(10 + (run % 3));
  report.runs_ms.push_back(500);
  const Figure figure = latency_figure(report);
  ASSERT_EQ(figure.boxes.size(), 3U);
  for (const Box& box : figure.boxes) EXPECT_EQ(box.top, 33);
  EXPECT_TRUE(figure.finding.ends_with("slowest 500 ms (1 off the chart)"));
  const Figure single = latency_figure({.median_ms = 4, .runs_ms = {4}});
  EXPECT_LT(single.boxes.at(0).left, single.boxes.at(0).right);
}

TEST(Change, IsSaidPlainlyAndOnlyBeyondItsNoise) {
  EXPECT_EQ((Change{"layer2", 4.1, 5.0, 0.2}).sentence(), "layer2: 4.10 ms → 5.00 ms, 22% slower");
  EXPECT_EQ((Change{"", 4.1, 5.0, 1}).verdict(), "within noise");
  EXPECT_EQ((Change{"", 100, 102, 0}).verdict(), "within noise");
  EXPECT_EQ((Change{"", 10, 8, 0}).verdict(), "20% faster");
  EXPECT_EQ((Change{"", 10, 4, 0}).verdict(), "2.5× faster");
  EXPECT_EQ((Change{"", 0, 4, 0}).verdict(), "new");
  EXPECT_EQ((Change{"", 4, 0, 0}).verdict(), "gone");
}

TEST_F(Charts, AComparisonFindsTheLayerThatChanged) {
  const RunComparison comparison = compared(4, 10);
  EXPECT_EQ(comparison[*comparison.subject()].name, "blocks.1");
  const RunComparison by_rule = compared(4, 10, 0, {"*.1"});
  EXPECT_EQ(by_rule[*by_rule.subject()].sentence(), "blocks.1: 9.00 ms → 14.0 ms, 56% slower");
  EXPECT_EQ(comparison[RunComparison::kWholeRun].verdict(), "20% slower");
  const ChartItem level = comparison.level_showing(*comparison.find_layer("blocks.1.act"));
  EXPECT_EQ(comparison[level].name, "blocks.1");
  double before = 0;
  for (const ChartItem bar : comparison.bars_of(level)) before += comparison[bar].before;
  EXPECT_NEAR(before, 9, 1e-9);
  EXPECT_EQ(comparison[comparison.level_showing(level)].name, "blocks");
  EXPECT_FALSE(compared(4, 9, 9).subject());
  EXPECT_TRUE(compared(4, 100, 1000).subject());
  EXPECT_FALSE(compared(4, 5).subject());
}

TEST_F(Charts, AShareOfAFusedKernelIsMarkedAndGetsNoVerdict) {
  const RunComparison comparison = compared(3, 40);
  EXPECT_EQ(comparison[*comparison.find_layer("blocks.1.fc")].sentence(),
            "blocks.1.fc: ≈941 µs → ≈9.41 ms, fused: no verdict");
  const LayerBars block(profile, {scope("blocks.1")});
  EXPECT_EQ(block.figure().finding, "Slowest in blocks.1: act, ≈7.94 ms of 9.00 ms");
}

TEST_F(Charts, ARuleGetsAVerdictOnAllItsLayersAndOnEach) {
  const RunComparison comparison = compared(4, 12, 0, {"blocks.?"});
  EXPECT_EQ(comparison[*comparison.subject()].sentence(),
            "blocks.? (2 layers): 14.0 ms → 21.0 ms, 50% slower");
  const Figure figure = comparison.figure(comparison.first_level());
  EXPECT_EQ(join(figure.x.names, " "), "blocks.0 blocks.1");
  EXPECT_EQ(figure.caption(figure.boxes.back().item), "78% slower");
  EXPECT_EQ(comparison.items(origins).selection(*comparison.subject()).scopes,
            (std::vector{scope("blocks.0"), scope("blocks.1")}));
}

TEST_F(Charts, ARulesFusedLayersAreJudgedWithWhatTheyAreFusedTo) {
  const RunComparison comparison = compared(3, 11, 0, {"*.fc"});
  EXPECT_EQ(comparison[*comparison.subject()].sentence(),
            "*.fc (2 layers) + fused ops: 14.0 ms → 21.0 ms, 50% slower");
}

TEST_F(Charts, APinThatRecordsNoFusionGetsVerdictsOnlyOnWholeBlocks) {
  RunReport after = timings.report;
  after.kernels[3].median_ms = 40;
  RunReport pin = summarised(origins, timings.report);
  pin.fused_kernels.clear();
  for (LayerTime& layer : pin.layers) layer.is_estimate = false;
  const RunComparison comparison(pin, summarised(origins, after), {});
  EXPECT_TRUE(comparison[*comparison.find_layer("blocks.1.act")].is_before_estimate);
  EXPECT_TRUE(comparison[*comparison.find_layer("blocks.1")].is_significant());
  pin.file_digest = "1";
  const RunComparison unfused(pin, summarised(origins, after), {});
  EXPECT_FALSE(unfused[*unfused.find_layer("blocks.1.act")].is_before_estimate);
}

TEST(Differences, TellAnotherFileByItsContent) {
  const PinnedRun before{"", {.path = "/a/net.pt2"}, {.file_digest = "1"}};
  PinnedRun after{"", {.path = "/moved/net.pt2", .optimization = 1}, {.file_digest = "1"}};
  EXPECT_EQ(caution_text(before, after), "");
  EXPECT_TRUE(can_alternate(before, after));
  after.options.seed = 1;
  EXPECT_FALSE(can_alternate(before, after));
  after = {"", {.path = "/a/net.pt2"}, {.file_digest = "2"}};
  EXPECT_EQ(caution_text(before, after), "The baseline is another file: net.pt2");
  EXPECT_FALSE(can_alternate(before, after));
  after = {"", {.path = "/a/other.pt2"}};
  EXPECT_EQ(join(run_differences(before, after), "|"), "file net.pt2 → other.pt2");
}

TEST_F(Charts, AComparisonTakesLayersThatOnlyOneRunHas) {
  const RunReport other{.runs_ms = {3}, .layers = {{"", 7, 3}, {"old", 99, 3}}};
  const RunComparison comparison(other, summarised(origins, timings.report));
  EXPECT_EQ(comparison[*comparison.find_layer("old")].verdict(), "gone");
  EXPECT_EQ(comparison[*comparison.find_layer("head")].verdict(), "new");
  EXPECT_TRUE(comparison.items(origins).selection(*comparison.find_layer("old")).empty());
}

TEST(Differences, NameEachRuleAndOption) {
  const ModelOptions before{.placements = placements({"a=opencl:0"}),
                            .offloads = offloads({"b=dnnl", "c=libtorch"})};
  const ModelOptions after{
      .offloads = offloads({"c=libtorch", "b=dnnl"}), .optimization = 1, .disabled_passes = {"fuse"}};
  EXPECT_EQ(join(differences(before, after), "|"),
            "− place a=opencl:0|order of offload|optimization level 2 → 1|+ disable-pass fuse");
  EXPECT_EQ(changed_globs(before, after), std::vector<std::string>{"a"});
  EXPECT_TRUE(differences(after, after).empty());
  EXPECT_EQ(join(differences({}, {.inputs_path = "/data/a.npz", .treat_as_eval = true, .seed = 7}), "|"),
            "inputs none → a.npz|seed none → 7|eval mode off → on");
}

TEST_F(Charts, AccuracyShowsExactDivergentAndRandomKernelsApart) {
  const auto kernel = [](Verdict verdict, double error) {
    return Comparison{.verdict = verdict, .error = error, .tolerance = 1e-4};
  };
  VerifyReport report{.kernels = {kernel(Verdict::Matches, 0), kernel(Verdict::NoCounterpart, 0),
                                  kernel(Verdict::NotComparable, 0), kernel(Verdict::Diverges, 1e300)},
                      .outputs = {kernel(Verdict::Diverges, 0.5)}};
  const Figure figure = accuracy_figure(report, origins, {});
  ASSERT_EQ(figure.dots.size(), 3U);
  for (const Dot& dot : figure.dots) {
    EXPECT_TRUE(dot.y > figure.y.low && dot.y < figure.y.high);
    EXPECT_EQ(dot.y > figure.lines.at(0).y.front(), dot.hue == Hue::Vermilion);
  }
  EXPECT_EQ(figure.boxes.at(0).item, 2U);
  EXPECT_EQ(first_suspect(report), 4U);
  report.first_divergence = 3;
  EXPECT_EQ(first_suspect(report), 3U);
  report.first_nan = 0;
  EXPECT_EQ(first_suspect(report), 3U);
  EXPECT_EQ(first_suspect({.first_nan = 2}), 2U);
  EXPECT_EQ(first_suspect({.first_nan = 2, .first_infinity = 1}), 1U);
  EXPECT_EQ(first_suspect({.first_infinity = 3}), 3U);
  EXPECT_EQ(outcome_text({.kernels = {kernel(Verdict::NotComparable, 0)}, .passed = true}), "Not compared");
  EXPECT_FALSE(first_suspect({}));
}

TEST_F(Charts, ASelectionOffersTheEndsOfItsKernelsAndItsWeights) {
  const auto choices = [&](const Selection& selection, const StageIndex* stage) {
    return tensor_choices(origins, stage, selection, {origins, selection}, {});
  };
  const StageIndex& stage = tree->stage();
  const std::vector<NodeId>& fused = timings.report.kernels[1].nodes;
  const std::vector<TensorChoice> of_node =
      choices(Selection::of(stage, *stage.find(fused.front())->node), &stage);
  EXPECT_EQ(of_node.at(0).value.node, fused.back());
  EXPECT_TRUE(of_node[0].needs_run);
  const std::vector<TensorChoice> of_layer = choices(Selection::of(scope("head")), &stage);
  ASSERT_EQ(of_layer.size(), 2U);
  EXPECT_EQ(of_layer[1].parameter, "head.weight");
  EXPECT_EQ(choices(Selection::of(scope("head")), nullptr), std::vector{of_layer[1]});
  EXPECT_TRUE(choices({}, &stage).empty());
}

TEST(Tensors, TheFirstWindowSkipsAxesOfOneAndAHistogramTakesAnyRange) {
  EXPECT_EQ(first_window({256, 64, 1, 1}).row_axis, 0);
  EXPECT_EQ(first_window({256, 64, 1, 1}).column_axis, 1);
  EXPECT_EQ(first_window({1, 3, 7, 7}).row_axis, 2);
  for (const auto& [low, high] : {std::pair(0.0, 0.0), {-3e38, 3e38}, {-1e308, 1e308}}) {
    const Figure figure = tensor_figure({.minimum = low, .maximum = high, .histogram = {5}});
    EXPECT_LT(figure.boxes.at(0).left, figure.boxes.at(0).right);
    EXPECT_FALSE(ticks_of(figure.x, 5).empty());
  }
}

}  // namespace
}  // namespace spanlight::ui
