#include <gtest/gtest.h>

#include "core/support/error.h"
#include "tests/ui/test_model.h"
#include "ui/logic/colouring.h"
#include "ui/logic/details.h"
#include "ui/logic/named_selection.h"
#include "ui/logic/rules.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

class State : public testing::Test {
 protected:
  ScopeId scope(const char* path) const { return *origins.find_scope(path); }

  std::string details_of(const Selection& selection) const {
    const Details details = describe({tree->model(), statistics, &stage, nullptr, &timings}, selection);
    std::string text = cat(details.title, '\n', details.subtitle, '\n');
    for (const Section& section : details.sections) {
      for (const Fact& fact : section.facts) text += cat(fact.label, '|', fact.text, '\n');
    }
    return text;
  }

  std::string bars_of(ScopeId root) const {
    std::vector<std::string> bars;
    for (const LayerBar& bar : layer_bars(origins, timings, root)) {
      bars.push_back(cat(origins[bar.scope].path, '=', fixed(bar.milliseconds, 1)));
    }
    return join(bars, " ");
  }

  std::shared_ptr<const BoxTree> tree = residual_model();
  const Origins& origins = tree->model().origins;
  const StageIndex& stage = tree->stage();
  Statistics statistics{origins, &stage};
  Timings timings{origins, profile_of(stage)};
};

TEST_F(State, CountsTiedWeightsOnce) {
  EXPECT_EQ(statistics.parameters[scope("stem").value], 16);
  EXPECT_EQ(statistics.parameters[scope("head").value], 16);
  EXPECT_EQ(statistics.parameters[kRootScope.value], 3 * 16);
}

TEST_F(State, CountsAFoldedOpInEachLayerButItsArithmeticAtHome) {
  EXPECT_EQ(statistics.by_scope[scope("norm").value].ops, 1);
  EXPECT_EQ(statistics.by_scope[scope("norm").value].flops, 0);
  EXPECT_EQ(statistics.by_scope[scope("stem").value].flops, 2 * 4 * 4 * 4);
  EXPECT_EQ(statistics.by_scope[kRootScope.value].ops, 10);
}

TEST_F(State, SharesAKernelsTimeByCostWithAndWithoutGroups) {
  Graph unfused = stage.graph();
  unfused.set_groups({});
  const StageIndex before("imported", unfused);
  const Group& kernel = stage.graph().groups()[1];
  for (const StageIndex* shown : {&stage, &before}) {
    const auto times = timings.by_node(*shown);
    // Reading 64 bytes of weights, 16 hyperbolic tangents and 16 sums cost 256, 800 and 32.
    EXPECT_DOUBLE_EQ(times.at(kernel.nodes[0]), 2.0 * 256 / 1088);
    EXPECT_DOUBLE_EQ(times.at(kernel.nodes[2]), 2.0 * 32 / 1088);
    EXPECT_TRUE(timings.is_estimate(*shown, *shown->find(kernel.nodes[0])));
    EXPECT_FALSE(timings.is_estimate(*shown, *shown->find(stage.graph().groups()[2].nodes[0])));
  }
}

TEST_F(State, ChartsLayersInRunningOrderWithTheirOwnOpsApart) {
  EXPECT_EQ(bars_of(kRootScope), "stem=1.0 blocks=14.0 head=6.0");
  EXPECT_EQ(bars_of(scope("blocks.1")), "blocks.1.fc=0.9 blocks.1.act=7.9 blocks.1=0.1");
}

TEST_F(State, ChartsTheInsideOfALayerThatHasNearlyAllTheTime) {
  RunReport report = timings.report;
  report.kernels[1].median_ms = report.kernels[3].median_ms = 50;
  timings = Timings(origins, report);
  EXPECT_EQ(bars_of(kRootScope), "stem=1.0 blocks.0=53.0 blocks.1=55.0 head=6.0");
}

TEST_F(State, CarriesASelectionOverByName) {
  Origins reread;
  reread.add_scope("something.new");
  const ScopeId act = reread.add_scope("blocks.0.act");
  reread.add_call(act, kRootCall);
  const CallId second = reread.add_call(act, kRootCall);
  const Selection before{.scopes = {scope("blocks.0"), scope("head")},
                         .calls = {origins[scope("blocks.0.act")].calls[1]}};
  EXPECT_TRUE(carry_over(before, origins, reread) ==
              (Selection{.scopes = {reread[act].parent}, .calls = {second}}));
}

TEST_F(State, KeepsAFocusOutOfTheSourceStage) {
  const Selection selection = Selection::of(stage, *stage.graph().nodes().back());
  EXPECT_NE(selection.focused_in(stage), nullptr);
  EXPECT_EQ(selection.focused_in(StageIndex(kSourceStage, stage.graph())), nullptr);
}

TEST_F(State, DescribesANodeAndALayer) {
  const std::string node =
      details_of(Selection::of(stage, stage.graph()[stage.graph().groups()[1].nodes[1]]));
  for (const char* expected :
       {"|blocks.0.act, call 1\n", " · net.py:7\n|y = f(x)\n", "On|cpu:0 · native\n",
        "Why|the default device\n", "Ends|a test says so\n", "Time|≈1.47 ms · 7.0%\n"}) {
    EXPECT_NE(node.find(expected), std::string::npos) << expected << " is not in\n" << node;
  }
  const std::string layer = details_of(Selection::of(scope("head")));
  EXPECT_NE(layer.find("|head.weight\n|f32[4,4] · tied to stem.weight\n"), std::string::npos) << layer;
}

TEST_F(State, NamesAnOpsHomeInARule) {
  const Node& folded = stage.graph()[stage.graph().groups().front().nodes.front()];
  EXPECT_EQ(globs_of(origins, Selection::of(stage, folded), &stage), std::vector<std::string>{"stem"});
}

TEST_F(State, TheModelsNumberedInputsAreListedOnce) {
  ModelInfo model = tree->model();
  model.inputs = {{.name = "x1"}, {.name = "x2"}};
  for (int layer = 0; layer < 30; ++layer) model.inputs.push_back({.name = cat("past.", layer, ".key")});
  const std::vector<Fact> facts = describe({model, statistics, &stage}, {}).sections.at(2).facts;
  ASSERT_EQ(facts.size(), 6U);
  EXPECT_EQ(cat(facts[0].text, ' ', facts[2].text, ' ', facts[4].text), "x1 x2 past.*.key ×30");
}

TEST(Rules, ReplaceTheRuleOfTheSameGlobAndKeepDefaultsFirst) {
  ModelOptions options;
  const auto add = [&](const char* text) { add_typed_rule(options, text, usual_backends()); };
  for (const char* text :
       {"a=cuda:0", "b = opencl:0/constant", "a=cpu:0", "c=libtorch", "dnnl", " opencl:1 "})
    add(text);
  EXPECT_TRUE(options == (ModelOptions{.device = parse_device("opencl:1"),
                                       .placements = placements({"b=opencl:0/constant", "a=cpu:0"}),
                                       .offloads = offloads({"dnnl", "c=libtorch"})}));
  EXPECT_EQ(find_rule(options, rule_kinds()[1], "c"), "libtorch");
  EXPECT_EQ(find_rule(options, rule_kinds()[0], ""), "opencl:1");
  for (const char* text : {"a=tpu", "", "a=", "a=cpu:0/constant"}) EXPECT_THROW(add(text), Error) << text;
  add("native");
  remove_rules(options, "b");
  EXPECT_EQ(join(scope_rule_texts(options), " "), "opencl:1 a=cpu:0 c=libtorch");
}

TEST(Rules, ForgetWhatWasUndoneAtTheNextChange) {
  const auto on = [](const char* device) { return ModelOptions{.device = parse_device(device)}; };
  const RuleHistory history = RuleHistory().changed(on("cuda:0")).changed(on("cuda:1")).undone();
  EXPECT_EQ(to_string(history.redone().current().device), "cuda:1");
  EXPECT_FALSE(history.changed(on("opencl:0")).can_redo());
  EXPECT_EQ(to_string(history.changed(on("opencl:0")).undone().current().device), "cuda:0");
}

TEST(Rules, OfferAndTakeWhateverTheWorkerLists) {
  const std::vector<BackendInfo> backends{{kCpu, kNative, "CPU"},
                                          {DeviceKind("tpu"), kNative, "TPU", {"vmem"}},
                                          {kCpu, Backend("xnn"), "XNNPACK"}};
  const std::vector<DeviceStatus> devices{{"cpu:0", true, "Zen, 2 cores"}, {"tpu:0", false, "No driver"}};
  std::vector<std::string> offered;
  for (const RuleKind& kind : rule_kinds().first(2)) {
    for (const RuleChoice& choice : kind.choices(backends, devices))
      offered.push_back(cat(choice.value, ' ', choice.remark));
  }
  EXPECT_EQ(join(offered, "|"), "cpu:0 Zen|tpu:0 absent|tpu:0/vmem absent|native generated code|xnn XNNPACK");
  ModelOptions options;
  for (const char* text : {"a=tpu:0/vmem", "b=xnn"}) add_typed_rule(options, text, backends);
  EXPECT_EQ(join(scope_rule_texts(options), " "), "a=tpu:0/vmem b=xnn");
  EXPECT_THROW(add_typed_rule(options, "c=dnnl", backends), Error);
}

TEST(PlacementHues, GoByPositionInTheWorkersList) {
  std::vector<BackendInfo> backends = usual_backends();
  backends.push_back({DeviceKind("tpu"), kNative});
  backends.push_back({kCpu, Backend("xnn")});
  const PlacementHues hues(backends);
  EXPECT_EQ(hues.of("cpu:0", kNative), Hue::Blue);
  EXPECT_EQ(hues.of("opencl:0", kNative), Hue::Orange);
  EXPECT_EQ(hues.of("cuda:0", kNative), Hue::Green);
  EXPECT_EQ(hues.of("cuda:1", kNative), Hue::Vermilion);
  EXPECT_EQ(hues.of("cpu:0", Backend("dnnl")), Hue::Sky);
  EXPECT_EQ(hues.of("cpu:0", kLibTorch), Hue::Purple);
  EXPECT_EQ(hues.of("tpu:0", kNative), Hue::Vermilion);
  EXPECT_EQ(hues.of("cpu:0", Backend("xnn")), Hue::Yellow);
  EXPECT_EQ(hues.of("unlisted:0", kNative), Hue::Grey);
}

TEST(Wording, KeepsThreeDigits) {
  EXPECT_EQ(count_text(999), "999");
  EXPECT_EQ(count_text(999'600), "1.00 M");
  EXPECT_EQ(count_text(25'557'032), "25.6 M");
  EXPECT_EQ(time_text(0.00003), "30 ns");
  EXPECT_EQ(time_text(0.0042), "4.2 µs");
  EXPECT_EQ(time_text(0.9999), "1.00 ms");
  EXPECT_EQ(time_text(1204), "1.20 s");
}

TEST(Wording, LabelsSymbolicAxes) {
  EXPECT_EQ(shape_text({DType::Int64, {1, 128}}, {"", "input_ids[1]"}), "i64 1×(input_ids[1]=128)");
  EXPECT_EQ(shape_text({DType::Float32, {kUnknownDim, 2}}), "?×2");
  EXPECT_EQ(shape_text({DType::Float32, {kUnknownDim}}, {"unknown"}), "");
}

}  // namespace
}  // namespace spanlight::ui
