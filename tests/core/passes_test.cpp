#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <set>

#include "codegen/offload/dnnl/backend.h"
#include "codegen/offload/dnnl/patterns.h"
#include "core/ir/text.h"
#include "core/lower/offload_report.h"
#include "core/lower/stage_checker.h"
#include "core/passes/rewriter.h"
#include "core/passes/verifier.h"
#include "tests/support/error_of.h"
#include "tests/support/golden.h"
#include "tests/support/lowering.h"

namespace spanlight::test {
namespace {

ModelOptions golden_options() {
  return {
      .placements = {{"gpu.*", parse_device("cuda:0")},
                     {"gpu.host", parse_device("cpu:0")},
                     {"gpu.small", parse_device("cuda:0/constant")}},
      .offloads = {{"fast.*", kDnnl}, {"gpu.fast", kDnnl}, {"torch.*", kLibTorch}, {"gpu.torch", kLibTorch}},
      .precisions = {{"float32.*", Precision::Float32},
                     {"bfloat16.*", Precision::BFloat16},
                     {"int8.*", Precision::Int8},
                     {"w8.*", Precision::W8},
                     {"w4.*", Precision::W4}}};
}

Machine golden_machine() {
  return {.host = {.has_separate_adders = true}, .pattern_tables = {&dnnl_patterns()}};
}

/// Each operand seems to range from -1 to 3.
ValueRanges golden_ranges(const Graph& /*graph*/, const std::vector<NodeId>& readers) {
  ValueRanges ranges;
  for (const NodeId reader : readers) ranges[reader] = {-1, 3};
  return ranges;
}

/// As if each node had been converted from the ATen op of its name.
std::vector<SourceCall> calls_of(const Graph& graph) {
  std::vector<SourceCall> calls;
  for (const NodePtr& node : graph.nodes()) {
    if (node->inputs.empty()) continue;
    SourceCall call{.call = {{"target", cat("aten::", node->op_name())}}, .returns = {node->value()}};
    for (const Value input : node->inputs) call.operands.push_back({graph.type(input), input, {}});
    calls.push_back(std::move(call));
  }
  return calls;
}

/// What the IR's text leaves out.
std::string offload_notes(const Graph& graph) {
  std::string text;
  for (const NodePtr& node : graph.nodes()) {
    if (node->offload)
      text += cat('%', node->id, ": match ", node->offload->match, ", region ", node->offload->region, '\n');
    if (node->reason.find("gives way") != std::string::npos)
      text += cat('%', node->id, ": ", node->reason, '\n');
  }
  return text;
}

const Stage& stage_named(const Lowering& lowering, const std::string& name) {
  for (const Stage& stage : lowering.stages) {
    if (stage.name == name) return stage;
  }
  fail("no stage ", name);
}

/// Set SPANLIGHT_UPDATE_GOLDEN to rewrite the files, and read their diff.
TEST(Passes, GiveTheirGoldenIr) {
  for (const GoldenCase& golden : golden_cases()) {
    SCOPED_TRACE(golden.path);
    const auto [origins, graph] = parse_graph(golden.input);
    const std::vector<SourceCall> calls = calls_of(*graph);
    const Stage stage =
        run_pass(golden.pass, {graph, origins, golden_options(), golden_machine(), calls, golden_ranges});
    std::string text = to_text(*stage.graph, origins) + offload_notes(*stage.graph);
    for (const Removal& removal : stage.removals) {
      text +=
          cat(removal.cause == Removal::Cause::Dead ? "dead: " : "identity: ", origins[removal.span].source,
              '\n');
    }
    if (std::getenv("SPANLIGHT_UPDATE_GOLDEN")) rewrite_golden(golden, text);
    EXPECT_EQ(text, golden.expected);
  }
}

constexpr const char* kChain = R"(
  %x = input(name=x) : f32[4]
  %a = exp(%x) from first
  %b = mul(%a, 1) from second
  %c = neg(%b) from third
  return %c)";

TEST(Passes, EachHasAGoldenCase) {
  std::set<std::string> covered;
  for (const GoldenCase& golden : golden_cases()) covered.insert(golden.pass);
  for (const PassRecord& pass : list_passes({}, {})) EXPECT_TRUE(covered.contains(pass.name)) << pass.name;
}

TEST(Passes, TakeEachGoldenCaseAllTheWay) {
  for (const GoldenCase& golden : golden_cases()) {
    const auto [origins, graph] = parse_as_imported(golden.input);
    const std::vector<SourceCall> calls = calls_of(*graph);
    const LoweringJob job{graph, origins, golden_options(), golden_machine(), calls, golden_ranges};
    EXPECT_EQ(error_of([&] { lower(job); }), "(no error)") << golden.path;
  }
}

TEST(Passes, RunAloneWhateverTheOptionsSay) {
  const auto [origins, graph] = parse_graph(kChain);
  const LoweringJob job{graph, origins, {.optimization = 0}};
  EXPECT_EQ(run_pass("simplify", job).graph->nodes().size(), 3U);
  EXPECT_EQ(error_of([&] { run_pass("simplfy", job); }), "There is no pass 'simplfy'.");
}

TEST(Passes, ShareUntouchedNodesAndKeepIds) {
  const auto [origins, graph] = parse_graph(kChain);
  const Lowering lowering = lower({graph, origins});
  const Graph& before = *stage_named(lowering, "place").graph;
  const Graph& after = *stage_named(lowering, "final").graph;
  EXPECT_EQ(before.nodes()[1], after.nodes()[1]);
  EXPECT_EQ(before.nodes().back()->id, after.nodes().back()->id);
}

TEST(Passes, MoveTheRecordOfWhatAValueEquals) {
  const auto [origins, parsed] = parse_graph("%x = input(name=x) : f32[4] %y = pow(%x, 2) return %y");
  NodeIds ids(*parsed);
  Builder builder(ids);
  for (const NodePtr& node : parsed->nodes()) builder.keep(node);
  builder.describe(parsed->outputs()[0], "square", {"x[0]"});
  const auto graph = final_graph({origins, std::make_shared<Graph>(builder.finish(parsed->outputs()))});
  const Node& last = graph->producer(graph->outputs()[0]);
  EXPECT_EQ(last.op_name(), "mul");
  EXPECT_EQ(last.results[0].equals, "square");
  EXPECT_EQ(last.results[0].labels, std::vector<std::string>{"x[0]"});
}

TEST(Passes, SimplifyLeavesTheSpellingsThatRecogniseKnows) {
  const Lowering lowering = lowering_of(parse_graph(R"(
    %x = input(name=x) : f32[3,7]
    %mean = mean(%x, axes=[1], keep=true)  %centred = sub(%x, %mean)  %squares = pow(%centred, 2)
    %variance = mean(%squares, axes=[1], keep=true)  %padded = add(%variance, 0.001)  %root = sqrt(%padded)
    %a = div(%centred, %root)
    %cube = pow(%a, 3)  %small = mul(%cube, 0.044715)  %inner = add(%a, %small)
    %steep = mul(%inner, 0.7978845608028654)  %bend = tanh(%steep)  %gate = add(%bend, 1)  %half = mul(%a, 0.5)
    %b = mul(%half, %gate)
    %soft = softmax(%b, axes=[1], safe=false)  %masked = eq(%b, -inf)  %open = not(%masked)
    %any = max(%open, axes=[1], keep=true)  %none = not(%any)  %zeros = fill(value=0.0, shape=[3,7], dtype=f32)
    %c = where(%none, %zeros, %soft)
    return %c)"));
  std::vector<std::string> ops;
  for (const NodePtr& node : stage_named(lowering, "recognise").graph->nodes()) {
    if (!node->is("constant")) ops.push_back(node->label());
  }
  EXPECT_EQ(join(ops, " "), "input layer_norm gelu softmax");
}

TEST(Passes, RulesStopAtDeviceBoundaries) {
  const auto [origins, graph] = parse_graph(
      "%x = input(name=x) : f32[4] %a = sigmoid(%x) from gpu.gate %b = mul(%x, %a) from host return %b");
  const auto has_silu = [&](const ModelOptions& options) {
    return to_text(*final_graph({origins, graph}, options), origins).find("silu") != std::string::npos;
  };
  EXPECT_TRUE(has_silu({}));
  EXPECT_FALSE(has_silu(golden_options()));
}

TEST(Passes, CanBeTurnedOffUnlessNeeded) {
  const auto [origins, graph] = parse_graph(kChain);
  const auto kernels = [&](const ModelOptions& options) {
    return final_graph({origins, graph}, options)->groups().size();
  };
  EXPECT_EQ(kernels({}), 1U);
  EXPECT_EQ(kernels({.disabled_passes = {"fuse"}}), 2U);
  EXPECT_EQ(kernels({.optimization = 0}), 3U);
  EXPECT_TRUE(error_of([&] {
                kernels({.disabled_passes = {"decompose"}});
              }).starts_with("'decompose' is not a pass that can"));
}

TEST(Passes, ReportARuleThatMatchesNothing) {
  const auto [origins, graph] = parse_graph(kChain);
  const Lowering lowering = lowering_of(
      {origins, graph}, {.placements = {{"fourth", VirtualDevice::host()}, {"f*", VirtualDevice::host()}}});
  ASSERT_EQ(lowering.problems.size(), 1U);
  EXPECT_EQ(lowering.problems[0].message,
            "The rule 'fourth' matches no scope of this model. Nearest: first, third, second.");
}

TEST(Passes, SuggestThePathToAScopeThatARuleNamesByItsEnd) {
  const auto [origins, graph] = parse_graph(
      "%x = input(name=x) : f32[4] %a = exp(%x) from encoder.0.attention %b = neg(%a) from head return %b");
  const Lowering lowering = lowering_of({origins, graph}, {.offloads = {{"Atention", kNative}}});
  ASSERT_EQ(lowering.problems.size(), 1U);
  EXPECT_NE(lowering.problems[0].message.find("Nearest: encoder.0.attention"), std::string::npos);
}

TEST(Passes, GiveFloat32GroupsPanelsOnlyWhereTheyFillWholeVectors) {
  const auto panel_of = [](int64_t filters_in_group) {
    const auto [origins, graph] = parse_graph(
        cat("%x = input(name=x) : f32[1,8,6,6] on cpu:0  %w = constant(name=w) : f32[", 2 * filters_in_group,
            ",4,1,1]  %y = conv2d(%x, %w, stride=[1,1], padding=[0,0,0,0], dilation=[1,1], groups=2)"
            "  return %y"));
    const Stage stage = run_pass("choose_layouts", {graph, origins, {}, {.host = {.vector_bytes = 64}}});
    const auto is_convolution = [](const NodePtr& node) { return node->is("conv2d"); };
    const Node& convolution = **std::ranges::find_if(stage.graph->nodes(), is_convolution);
    return stage.graph->type(convolution.inputs[1]).layout.panel;
  };
  EXPECT_EQ(panel_of(32), 32);
  EXPECT_EQ(panel_of(24), 0);
}

/// Each sweep moves the reshape up by one product.
TEST(Rewriter, SweepsUntilNoRuleApplies) {
  constexpr int kProducts = 40;
  std::string text =
      "%x = input(name=x) : f32[2,3,4] %w = input(name=w) : f32[4,4] %p0 = reshape(%x, shape=[6,4])";
  for (int index = 1; index <= kProducts; ++index)
    text += cat(" %p", index, " = matmul(%p", index - 1, ", %w)");
  const auto [origins, graph] =
      parse_graph(cat(text, " %y = reshape(%p", kProducts, ", shape=[2,3,4]) return %y"));
  const Lowering lowering = lower({graph, origins});
  for (const NodePtr& node : stage_named(lowering, "simplify").graph->nodes())
    EXPECT_FALSE(node->is("reshape"));
}

TEST(Rewriter, FailsWhereRulesUndoEachOther) {
  const auto [origins, graph] = parse_graph(kChain);
  const ModelOptions options;
  PassContext context{origins, options, NodeIds(*graph)};
  const Rule swap_operands = [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (!node.is("mul")) return {};
    return rewriter.build().op("mul", {node.inputs[1], node.inputs[0]});
  };
  EXPECT_EQ(error_of([&] { rewrite(*graph, context, std::array{swap_operands}); }),
            "Its rules still rewrite mul after 21 sweeps, so they never settle.");
}

TEST(OffloadReport, SaysWhatBecameOfEachNode) {
  const auto [origins, graph] = parse_graph(R"(
    %x = input(name=x) : f32[4,4]
    %w = constant(name=w) : f32[4,4] from fast.layer
    %folded = neg(%w)  %product = matmul(%x, %folded)  %twin = matmul(%x, %folded)  %same = mul(%twin, 1)
    %dead = exp(%x)  %square = pow(%same, 2)
    return %product, %square)");
  std::string text;
  for (const OffloadEntry& entry :
       report_offloads(*graph, lower({graph, origins, golden_options(), golden_machine()}).stages).entries) {
    text += cat(origins[entry.span].source, " [", entry.device, ' ', entry.pattern, ']',
                split("; " + entry.reason, ';').back(), '\n');
  }
  EXPECT_EQ(text,
            "folded [ ] folded into a constant, which is computed once\n"
            "product [cpu:0 dnnl.matmul] the rule 'fast.*=dnnl' offloads it as dnnl.matmul\n"
            "twin [cpu:0 dnnl.matmul] merged with an earlier op that computes the same\n"
            "same [ ] removed by simplify: it changes nothing\n"
            "dead [ ] removed by dead_code: no output depends on it\n"
            "square [cpu:0 ] simplify moved its work to mul\n");
}

TEST(Verifier, CatchesEachBrokenInvariant) {
  const auto [origins, imported] = parse_graph(kChain);
  const auto graph = final_graph({origins, imported});
  const auto fault = [&](void (*damage)(Node&)) {
    Graph broken;
    for (const NodePtr& node : graph->nodes()) {
      auto copy = std::make_shared<Node>(*node);
      if (node->is("neg")) damage(*copy);
      broken.add(copy);
    }
    return error_of([&] {
      verify(broken, origins, *graph);
      verify_spans_survive(*graph, broken, {}, origins);
      verify_placement(broken);
    });
  };
  EXPECT_EQ(fault([](Node&) {}), "(no error)");
  EXPECT_EQ(fault([](Node& node) { node.spans.clear(); }), "The IR is broken: %4 (neg) has no span");
  EXPECT_EQ(fault([](Node& node) { node.spans = {SpanId{0}}; }),
            "The IR is broken: %4 (neg) lost its span c");
  EXPECT_EQ(fault([](Node& node) { node.results[0].type.shape = {5}; }),
            "The IR is broken: %4 (neg) should give f32[4]");
  EXPECT_EQ(fault([](Node& node) { node.device = parse_device("cuda"); }),
            "The IR is broken: %4 (neg) reads from cpu:0 without a copy");
}

TEST(Verifier, ChecksAnUnchangedNodeWhoseOperandHasAnotherType) {
  const auto [origins, graph] = parse_graph("%x = input(name=x) : f32[4]  %a = neg(%x)  return %a");
  Graph broken;
  const auto input = std::make_shared<Node>(*graph->nodes()[0]);
  input->results[0].type.shape = {5};
  broken.add(input);
  broken.add(graph->nodes()[1]);
  EXPECT_EQ(error_of([&] { verify(broken, origins, *graph); }),
            "The IR is broken: %1 (neg) should give f32[5]");
}

TEST(Verifier, TellsOfAFaultInALargeGraphThatAnotherThreadChecks) {
  Origins origins;
  NodeIds ids;
  Builder builder(ids);
  builder.stamp({.spans = {origins.add_span({})}});
  Value value = builder.input("x", {DType::Float32, {4}});
  while (builder.size() < 30'000) value = builder.op("neg", {value});
  const auto before = std::make_shared<Graph>(builder.finish({value}));
  builder.add("neg", {.inputs = {value}, .results = {{.type = {DType::Float32, {5}}}}});
  StageChecker checker(origins);
  checker.check("careless", before, std::make_shared<Graph>(builder.finish({value})), {});
  EXPECT_EQ(error_of([&] { checker.finish(); }),
            "The pass careless failed. The IR is broken: %30000 (neg) should give f32[4]");
}

}  // namespace
}  // namespace spanlight::test
