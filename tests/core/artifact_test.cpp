// The plans of kernels, and which kernels of an artifact are one.
#include "core/runtime/artifact.h"

#include <gtest/gtest.h>

#include "core/lower/constants.h"
#include "core/runtime/brief_kernels.h"
#include "tests/support/lowering.h"

namespace spanlight::test {
namespace {

using Numbers = std::vector<size_t>;

constexpr const char* kThreeProducts = R"(
  %x = input(name=x) : f32[4]
  %a = mul(%x, 2) from first  %b = mul(%a, 2) from second  %c = mul(%b, 3) from third
  return %c)";

/// For each group in order, its place among the artifact's kernels.
Numbers kernel_numbers(std::shared_ptr<const Graph> graph) {
  const Artifact artifact = make_artifact(std::move(graph));
  Numbers numbers;
  for (const Group& group : artifact.graph->groups()) numbers.push_back(artifact.kernel_numbers.at(&group));
  return numbers;
}

TEST(Artifact, KernelsThatDifferOnlyInOriginStandOnce) {
  const auto graph = final_graph(parse_graph(kThreeProducts), {.optimization = 0});
  EXPECT_EQ(kernel_numbers(graph), (Numbers{0, 0, 1}));
  EXPECT_EQ(make_artifact(graph).kernels.size(), 2U);
}

TEST(Artifact, KernelsWithDifferentChoicesStayApart) {
  const auto numbers_with = [](const ScheduleChoices& first, const ScheduleChoices& second) {
    const auto graph =
        std::make_shared<Graph>(*final_graph(parse_graph(kThreeProducts), {.optimization = 0}));
    std::vector<Group> groups = graph->groups();
    groups[0].plan.choices = first;
    groups[1].plan.choices = second;
    graph->set_groups(std::move(groups));
    return kernel_numbers(graph);
  };
  const ScheduleChoices wide{{"blocks", {1, 2}}};
  const ScheduleChoices tall{{"blocks", {2, 1}}};
  EXPECT_EQ(numbers_with(wide, wide), (Numbers{0, 0, 1}));
  EXPECT_EQ(numbers_with(wide, tall), (Numbers{0, 1, 2}));
  EXPECT_EQ(numbers_with(wide, {}), (Numbers{0, 1, 2}));
}

TEST(Artifact, EqualKernelsOnTwoDevicesStayApart) {
  const ModelOptions options{.placements = {{"second", parse_device("cuda:0")}}, .optimization = 0};
  EXPECT_EQ(kernel_numbers(final_graph(parse_graph(kThreeProducts), options)), (Numbers{0, 1, 2}));
}

TEST(Artifact, PlansOnlyTheConstantsThatAreNotKnown) {
  const ParsedGraph parsed = parse_graph(R"(
    %x = input(name=x) : f32[4]  %v = constant(name=v) : f32[4]  %w = constant(name=w) : f32[4]
    %a = exp(%v)  %b = neg(%w)  %c = add(%x, %a)  %d = mul(%c, %b)
    return %d)");
  const auto graph = final_graph(parsed);
  const ConstantPlan all = plan_constants(*graph, parsed.origins, {});
  ASSERT_EQ(all.computed.size(), 2U);
  EXPECT_EQ(make_artifact(graph, all).kernels.size(), 3U);

  const Constants known{{all.computed[0]->id, Tensor::from_values(DType::Float32, {4}, {1, 2, 3, 4})}};
  const ConstantPlan rest = plan_constants(*graph, parsed.origins, {}, known);
  EXPECT_EQ(rest.computed, std::vector{all.computed[1]});
  EXPECT_EQ(make_artifact(graph, rest).kernels.size(), 2U);
}

Artifact with_constants(const ParsedGraph& parsed) {
  const auto graph = final_graph(parsed);
  return make_artifact(graph, plan_constants(*graph, parsed.origins, {}));
}

TEST(Artifact, WeightsThatAreScaledByDifferentNumbersShareAKernel) {
  const ParsedGraph parsed = parse_graph(R"(
    %x = input(name=x) : f32[4]  %v = constant(name=v) : f32[4]  %w = constant(name=w) : f32[4]
    %a = mul(%v, 3)  %b = mul(%w, 5)  %c = add(%x, %a)  %d = mul(%c, %b)
    return %d)");
  const Artifact artifact = with_constants(parsed);
  EXPECT_EQ(artifact.constants.graph->groups().size(), 2U);
  EXPECT_EQ(artifact.kernels.size(), 2U);
}

TEST(Artifact, OnlyKernelsThatComputeFewConstantsInAllAreBrief) {
  const ParsedGraph parsed = parse_graph(R"(
    %x = input(name=x) : f32[800000]  %u = constant(name=u) : f32[800000]
    %v = constant(name=v) : f32[800000]  %w = constant(name=w) : f32[800000]
    %a = exp(%u)  %b = neg(%v)  %c = neg(%w)  %d = add(%x, %a)  %e = mul(%d, %b)  %f = sub(%e, %c)
    return %f)");
  std::vector<std::string_view> brief;
  const Artifact artifact = with_constants(parsed);
  for (const KernelArtifact& kernel : artifact.kernels) {
    if (is_brief(kernel.source.plan.choices)) brief.push_back(kernel.source.anchor().op_name());
  }
  EXPECT_EQ(artifact.kernels.size(), 3U);
  EXPECT_EQ(brief, std::vector<std::string_view>{"exp"});
}

TEST(KernelPlan, AFusedReductionIsAnchoredAtTheReduction) {
  const ParsedGraph parsed = parse_graph(R"(
    %x = input(name=x) : f32[4,6]
    %a = exp(%x) from before  %b = sum(%a, axes=[1], keep=false) from pool  %c = tanh(%b) from after
    return %c)");
  const auto graph = final_graph(parsed);
  ASSERT_EQ(graph->groups().size(), 1U);
  const Group& kernel = graph->groups()[0];
  EXPECT_EQ(kernel.nodes.size(), 3U);
  EXPECT_EQ(kernel.plan.kind, KernelKind::Reduce);
  EXPECT_EQ((*graph)[kernel.plan.anchor].op_name(), "sum");
  EXPECT_EQ(parsed.origins.name(spans_of(*graph, kernel).front()), "pool");
  EXPECT_EQ(make_artifact(graph).kernels.at(0).source.anchor().op_name(), "sum");
}

TEST(KernelPlan, NamesTheKindAndAnchorOfEachKernel) {
  struct Case {
    std::string text;
    KernelKind kind;
    std::string anchor;
  };
  const std::vector<Case> cases{
      {"%a = exp(%x)  %y = neg(%a)", KernelKind::Map, "exp"},
      {"%y = cumsum(%x, axis=1)", KernelKind::Scan, "cumsum"},
      {"%y = argsort(%x, axis=1, descending=false)", KernelKind::Sort, "argsort"},
      {"%a = matmul(%x, %x)  %y = relu(%a)", KernelKind::Matmul, "matmul"},
      {"%y = attention(%x, %x, %x, scale=0.5)", KernelKind::Attention, "matmul"},
      {"%y = opaque(%x, target=aten::digamma, self=$0) : f32[8,8]", KernelKind::Call, "opaque"}};
  for (const auto& [text, kind, anchor] : cases) {
    const auto graph = final_graph(parse_graph("%x = input(name=x) : f32[8,8] " + text + " return %y"));
    const KernelPlan& plan = graph->groups().back().plan;
    EXPECT_EQ(plan.kind, kind) << text;
    EXPECT_EQ((*graph)[plan.anchor].op_name(), anchor) << text;
  }
}

}  // namespace
}  // namespace spanlight::test
