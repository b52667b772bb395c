// Costs, floors, groups and findings, on profiles whose times are given.
#include <gmock/gmock.h>

#include "core/analysis/findings.h"
#include "core/analysis/floors.h"
#include "core/analysis/run_wording.h"
#include "core/analysis/time_groups.h"
#include "core/ops/cost.h"
#include "core/options/values.h"
#include "core/support/text.h"
#include "tests/support/ir_parser.h"

namespace spanlight::test {
namespace {

using testing::HasSubstr;

TEST(Cost, OfAnActivationFollowsItsInstructionsAndNotItsOneFlop) {
  const ParsedGraph parsed = parse_graph(R"(
    %x = input(name=x) : f32[8,8]
    %a = relu(%x)  %b = erf(%x)  %c = matmul(%x, %x)  %d = reshape(%x, shape=[64])
    return %a, %b, %c, %d)");
  const Graph& graph = *parsed.graph;
  const auto cost = [&](size_t output) {
    return arithmetic_cost(graph, graph.producer(graph.outputs()[output]));
  };
  EXPECT_GT(cost(1), 10 * cost(0));
  EXPECT_EQ(cost(2), 2 * 8 * 8 * 8);
  EXPECT_EQ(cost(3), 0);
}

/// A machine with 100 GFLOP/s, 400 in int8, and 10 GB/s from beyond a cache of some megabytes.
class Analysis : public testing::Test {
 protected:
  SpanId span_in(const std::string& path, const std::string& class_name, const std::string& op) {
    const ScopeId scope = origins.add_scope(path);
    origins.set_class_name(scope, class_name);
    return origins.add_span({scope, kRootCall, cat(op, '_', origins.spans().size())});
  }

  KernelProfile& add(const std::string& path, const std::string& kind, double milliseconds, int64_t bytes) {
    const SpanId span = span_in(path, kind == "matmul" ? "Linear" : "Other", "aten::" + kind);
    return report.kernels.emplace_back(KernelProfile{.name = cat(kind, '_', report.kernels.size()),
                                                     .device = "cpu:0",
                                                     .spans = {span},
                                                     .shares = {{span, 1}},
                                                     .bytes = bytes,
                                                     .median_ms = milliseconds,
                                                     .ops = {kind},
                                                     .precision = "float32",
                                                     .tasks = 64,
                                                     .work = {.kind = kind}});
  }

  /// Some rows times a million weights.
  KernelProfile& add_product(const std::string& path, int64_t rows, double milliseconds) {
    constexpr int64_t kWeights = 1'000'000;
    KernelProfile& kernel = add(path, "matmul", milliseconds, (4 * kWeights) + (rows * 8000));
    kernel.weight_bytes = 4 * kWeights;
    kernel.work = {"matmul", 2 * rows * kWeights, 2 * rows * kWeights, kWeights};
    report.memory.weights += kernel.weight_bytes;
    return kernel;
  }

  void add_blocks(const std::string& list, int64_t rows, double milliseconds) {
    for (int block = 0; block < 10; ++block) {
      for (const char* layer : {".attention.query", ".mlp.up", ".mlp.down"})
        add_product(cat(list, '.', block, layer), rows, milliseconds);
    }
  }

  std::vector<Finding> findings() {
    report.median_ms = 0;
    for (const KernelProfile& kernel : report.kernels) report.median_ms += kernel.median_ms;
    set_floors(report);
    return find_causes(origins, report, options);
  }

  static std::string text_of(const std::vector<TimeGroup>& groups) {
    std::vector<std::string> texts;
    for (const TimeGroup& group : groups)
      texts.push_back(
          cat(group.name, " x", group.members, group.is_estimate ? " ~" : " ", fixed(group.median_ms, 0)));
    return join(texts, ", ");
  }

  static std::string flags_of(const Finding& finding) {
    std::vector<std::string> flags;
    for (const RuleEdit& edit : finding.edits) flags.push_back(edit.flags);
    return join(flags, " | ");
  }

  Origins origins;
  ModelOptions options;
  RunReport report{
      .threads = 4,
      .peaks = {{"cpu:0", 1e11, 1e10, "", {{"int8", 4e11}}, {{1 << 20, 1e11}, {16 << 20, 1e10}}, 1e-4}}};
};

TEST_F(Analysis, AFloorIsSetByArithmeticByMemoryOrByLatency) {
  add_blocks("layers", 1, 0.5);
  add_product("wide", 1000, 30);
  add("cached", "add", 0.02, 1'000'000);
  add("tiny", "add", 0.002, 100);
  add("lucky", "add", 0.005, 1'000'000);
  set_floors(report);
  std::vector<std::string> floors{cat(report.kernels[0].bound, ' ', fixed(report.kernels[0].floor_ms, 4))};
  for (const KernelProfile& kernel : std::span(report.kernels).last(4))
    floors.push_back(cat(kernel.bound, ' ', fixed(kernel.floor_ms, 4)));
  EXPECT_EQ(join(floors, ", "),
            "memory 0.4001, compute 20.0000, memory 0.0100, latency 0.0001, memory 0.0050");
  EXPECT_DOUBLE_EQ(excess_over(report.peaks[0], report), 0.8);
}

TEST_F(Analysis, GroupsSkipWrappersAndGatherARoleFromAllBlocks) {
  add_blocks("model.model.layers", 1, 1);
  KernelProfile& head = add_product("model.head", 1, 5);
  head.shares = {{head.spans[0], 0.6}, {span_in("model.act", "GELU", "aten::gelu"), 0.4}};
  const std::vector<TimeGroup> roles = time_groups(origins, report, Grouping::Role);
  EXPECT_EQ(text_of(roles), "layers.*.mlp x10 20, layers.*.attention x10 10, head x1 ~3, act x1 ~2");
  EXPECT_EQ(roles[0].scopes.size(), 10U);
  EXPECT_EQ(text_of(groups_within(origins, report, roles[0].role.value())),
            "layers.*.mlp.down x10 10, layers.*.mlp.up x10 10");
  EXPECT_EQ(text_of(time_groups(origins, report, Grouping::Class)), "Linear x31 ~33, GELU x1 ~2");
  EXPECT_EQ(text_of(time_groups(origins, report, Grouping::Op)), "aten::matmul x31 ~33, aten::gelu x1 ~2");
}

TEST_F(Analysis, OnlyAlikeSiblingsShareARoleAndEqualEndsAreToldApart) {
  for (const char* path :
       {"encoder.block.0.fc1", "encoder.block.1.fc1", "encoder.block.1.fc2", "decoder.block.0.fc1",
        "decoder.block.1.fc1", "stage1.conv", "stage2.conv", "head.0"})
    add_product(path, 1, 1);
  add("head.1", "relu", 1, 1);
  for (const char* block : {"encoder.block.0", "encoder.block.1"})
    origins.set_class_name(*origins.find_scope(block), "Block");
  const Roles roles(origins);
  const auto name_of = [&](const char* path) { return roles[roles.of(*origins.find_scope(path))].name; };
  EXPECT_EQ(name_of("encoder.block.1.fc1"), "encoder.block.*.fc1");
  EXPECT_EQ(name_of("encoder.block.1.fc2"), "encoder.block.*.fc2");
  EXPECT_EQ(name_of("stage2.conv"), "stage*.conv");
  EXPECT_EQ(name_of("head.1"), "head.1");
}

TEST_F(Analysis, WithinABlockTheMembersOfAShortListKeepTheirNumbers) {
  for (const char* block : {"features.0", "features.1", "features.2"}) {
    for (const char* layer : {".conv.0.0", ".conv.0.1", ".conv.1.0", ".conv.1.1"})
      add_product(cat(block, layer), 1, 1);
  }
  EXPECT_EQ(text_of(time_groups(origins, report, Grouping::Role)),
            "features.*.conv.0 x3 6, features.*.conv.1 x3 6");
}

TEST_F(Analysis, ADecodingStepIsBoundByItsWeights) {
  add_blocks("model.layers", 1, 0.5);
  add_product("model.head", 1, 0.5);
  options.precisions = {parse_precision_rule("*.head=float32")};
  const Finding finding = findings().at(0);
  EXPECT_EQ(finding.kind, "weights");
  EXPECT_EQ(finding.place, "layers.*.mlp");
  EXPECT_THAT(finding.cause, HasSubstr("31 kernels read 124 MB of float32 weights on every run"));
  EXPECT_EQ(flags_of(finding),
            "--precision w8 --precision '*.head=float32' | --precision w4 --precision '*.head=float32'");
  EXPECT_GT(finding.gain_ms, 0.5 * 15);
  EXPECT_LT(finding.edits[0].gain_ms, 0.75 * 15) << "The other thirty still read a quarter of their bytes";
}

TEST_F(Analysis, APredictionCountsOnLessThanTheNextSmallerCachesRate) {
  const DevicePeaks& peaks = report.peaks[0];
  EXPECT_DOUBLE_EQ(likely_bandwidth(peaks, 1 << 20), 1e11);
  EXPECT_NEAR(likely_bandwidth(peaks, (16 << 20) - 1), 1e10, 1e4);
  for (int layer = 0; layer < 10; ++layer) add_product(cat("layers.", layer), 1, 0.4);
  // 10 MB of w8 lie far beyond the cache, and so take most of the 1 ms that memory needs for them.
  EXPECT_NEAR(findings().at(0).edits.at(0).gain_ms, 3, 0.1);
}

TEST_F(Analysis, AFindingStatesTheMeasuredPeakEvenWhereItsKernelsBeatIt) {
  add_blocks("layers", 1, 0.2);
  EXPECT_THAT(findings().at(0).cause, HasSubstr("at 20.0 GB/s against a measured peak of 10.0 GB/s"));
}

TEST_F(Analysis, ASavingIsOfTheWholeRun) {
  add_product("body", 1, 10);
  report.median_ms = 10;
  EXPECT_EQ(gain_text({.gain_ms = 6.5}, report), "takes the whole run from 10.0 ms to ≈3.50 ms (65% less)");
}

TEST_F(Analysis, ARuleThatHoldsMostOfAFindingIsTheOneToChange) {
  add_blocks("model.layers", 1, 0.5);
  options.precisions = {parse_precision_rule("model=float32")};
  EXPECT_EQ(flags_of(findings().at(0)), "--precision model=w8 | --precision model=w4");
}

TEST_F(Analysis, IdleThreadsAreNotBlamedForReadingWeights) {
  add_blocks("layers", 1, 0.5);
  report.threads = 256;
  EXPECT_EQ(findings().at(0).kind, "weights");
}

TEST_F(Analysis, EachPartOfAModelGetsItsOwnRemedyAndTheGreaterGainComesFirst) {
  add_blocks("decoder.layers", 1, 0.5);
  add_blocks("encoder.layers", 100, 2.5);
  const std::vector<Finding> found = findings();
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].title, "Bound by float32 arithmetic");
  EXPECT_EQ(flags_of(found[0]), "--precision encoder.layers=int8") << "This machine has no bfloat16";
  EXPECT_THAT(flags_of(found[1]), testing::StartsWith("--precision decoder.layers=w8"));
}

TEST_F(Analysis, AQuantizedFileIsOfferedNoPrecision) {
  add_blocks("layers", 1, 0.5);
  for (KernelProfile& kernel : report.kernels) kernel.precision = "w8";
  EXPECT_EQ(flags_of(findings().at(0)), "");
}

TEST_F(Analysis, APlacementIsBlamedOnlyWhereItAndItsCopiesCostMoreThanTheHost) {
  options.placements = {parse_placement_rule("head=opencl:0")};
  add_product("body", 1000, 30);
  KernelProfile& head = add_product("head", 100, 1);
  head.device = "opencl:0";
  report.copies = {
      {.from = "cpu:0", .to = "opencl:0", .spans = head.spans, .bytes = 800'000, .median_ms = 0.1},
      {.from = "opencl:0", .to = "cpu:0", .spans = {SpanId{0}}, .source = head.spans[0]}};
  EXPECT_EQ(std::ranges::count(findings(), "placement", &Finding::kind), 0);
  report.outside_ms = 60;
  EXPECT_EQ(findings().at(0).kind, "placement") << "The host waits for the device";
  report.outside_ms = 0;
  report.copies[1].median_ms = 60;
  const Finding finding = findings().at(0);
  EXPECT_EQ(finding.title, "Copies cost more than opencl:0 gains");
  EXPECT_EQ(flags_of(finding), "--place head=cpu:0");
  EXPECT_EQ(finding.edits[0].options.placements, std::vector{parse_placement_rule("head=cpu:0")});
}

TEST_F(Analysis, ALibraryIsChargedWithItsLayoutsAndAFallbackHasNoRemedy) {
  options.offloads = {parse_offload_rule("slow=libtorch")};
  add("before", "layout", 2, 1000);
  add_product("slow", 100, 10).backend = kLibTorch;
  add("slow.odd", "fallback", 5, 1000).backend = kLibTorch;
  add("other", "layout", 1, 1000);
  const std::vector<Finding> found = findings();
  ASSERT_EQ(found.size(), 3U);
  EXPECT_EQ(flags_of(found[0]), "--offload slow=native");
  EXPECT_EQ(found[0].kernels, (std::vector<size_t>{0, 1}));
  EXPECT_EQ(cat(found[1].kind, flags_of(found[1]), ' ', found[2].kind), "fallback layout");
}

TEST_F(Analysis, TooFewTasksLeaveThreadsIdle) {
  add("scan", "cumsum", 8, 1000).tasks = 1;
  const Finding finding = findings().at(0);
  EXPECT_THAT(finding.cause, HasSubstr("cumsum_0 has 1 task for 4 threads"));
  EXPECT_DOUBLE_EQ(finding.gain_ms, 6);
  report.threads = 1;
  EXPECT_NE(findings().at(0).kind, "tasks");
}

TEST_F(Analysis, WithoutFusionItsRemedyIsOffered) {
  add("act", "relu", 1, 1'000'000).work.is_map = true;
  EXPECT_EQ(flags_of(findings().at(0)), "");
  options.disabled_passes = {"fuse"};
  EXPECT_EQ(findings().at(0).edits.at(0).options, ModelOptions{});
  add_product("wide", 1000, 25);
  const std::vector<Finding> found = findings();
  EXPECT_EQ(flags_of(*std::ranges::find(found, "arithmetic", &Finding::kind)), "")
      << "Unfused, int8 is slower";
}

}  // namespace
}  // namespace spanlight::test
