// Models that write their buffers, from the file to the tokens of many steps.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "app/session/generation.h"
#include "app/session/session.h"
#include "core/ir/state.h"
#include "core/options/values.h"
#include "core/runtime/in_place.h"
#include "importer/formats/npz.h"
#include "tests/app/shell.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

ModelOptions state_model(const std::string& name) {
  return {.path = cat(fixture_dir("state_models"), '/', name, ".pt2")};
}

std::vector<NamedTensor> answers_of(const std::string& name) {
  return read_arrays(cat(fixture_dir("state_models"), '/', name, ".npz"));
}

void expect_close(const Tensor& got, const Tensor& wanted) {
  ASSERT_EQ(got.type, wanted.type);
  for (int64_t at = 0; at < wanted.type.elements(); ++at)
    ASSERT_NEAR(got.number(at), wanted.number(at), 1e-4 * (1 + std::abs(wanted.number(at)))) << at;
}

void expect_tokens(const ModelOptions& options, const std::string& name) {
  const Tensor answer = answers_of(name).at(0).tensor;
  std::vector<int64_t> expected(answer.type.elements());
  for (int64_t at = 0; at < std::ssize(expected); ++at) expected[at] = answer.integer(at);
  Session session;
  Program& program = session.program(options, 0);
  EXPECT_EQ(generate(program, session.inputs().values, 32).tokens, expected) << options.path;
}

int64_t count_kernels(const Graph& graph, const std::string& start) {
  return std::ranges::count_if(graph.groups(),
                               [&](const Group& group) { return group.name.starts_with(start); });
}

int64_t count_in_place(const Graph& graph) {
  return std::ranges::count_if(graph.groups(), writes_in_place, &Group::plan);
}

TEST(State, GreedyStepsGivePyTorchsTokens) {
  expect_tokens(state_model("llama"), "llama");
  expect_tokens(state_model("llama_decomposed"), "llama");
  expect_tokens(state_model("t5"), "t5");
}

TEST(State, TheCommandGenerates) {
  const Outcome outcome =
      spanlight(cat("run '", state_model("llama").path, "' --generate 3 --repeat 2 --json"));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Tensor answer = answers_of("llama").at(0).tensor;
  const Json generated = outcome.json()["generated"];
  EXPECT_EQ(generated["tokens"], Json({answer.integer(0), answer.integer(1), answer.integer(2)}));
  EXPECT_GT(generated["tokens_per_second"], 0);
}

TEST(State, StepsNeedNoOptimization) {
  ModelOptions options = state_model("llama");
  options.optimization = 0;
  expect_tokens(options, "llama");
}

TEST(State, ADeviceKeepsItsOwnCache) {
  ModelOptions options = state_model("llama");
  options.device = parse_device("opencl:0");
  expect_tokens(options, "llama");
}

TEST(State, AStepWritesInPlaceAndJoinsItsProjections) {
  Session session;
  const Graph& graph = *session.final_graph(state_model("llama"));
  EXPECT_EQ(count_in_place(graph), 4);
  for (const char* kernel : {"attention_", "projections_", "gated_projection_"})
    EXPECT_EQ(count_kernels(graph, kernel), 2) << kernel;
  const MemoryBytes memory = session.run({.model = state_model("llama"), .repeat = 1}).report.memory;
  constexpr int64_t kCacheBytes = int64_t{4} * 2 * 600 * 32 * 4;
  EXPECT_EQ(memory.state, kCacheBytes);
  EXPECT_LT(memory.arena, kCacheBytes / 16);
}

TEST(State, ACacheIsAtHomeWhereItIsWritten) {
  const Graph graph = Session().stage({state_model("llama"), kImportedStage});
  int64_t writes = 0;
  for (const NodePtr& node : graph.nodes()) {
    if (!node->is(kStoreStateOp)) continue;
    const Node& writer = graph.producer(node->inputs[0]);
    EXPECT_EQ(node->home(), writer.home());
    EXPECT_EQ(graph.producer(writer.inputs[0]).home(), writer.home());
    ++writes;
  }
  EXPECT_EQ(writes, 4);
}

TEST(State, APrecisionRuleHalvesTheCacheAndVerifies) {
  Session session;
  const int64_t whole = session.run({.model = state_model("llama"), .repeat = 1}).report.memory.state;
  for (const Precision precision : {Precision::Saved, Precision::BFloat16, Precision::Float16,
                                    Precision::Int8, Precision::W8, Precision::W4}) {
    ModelOptions options = state_model("llama");
    options.precisions = {{"", precision}};
    EXPECT_EQ(session.run({.model = options, .repeat = 1}).report.memory.state,
              precision == Precision::Saved ? whole : whole / 2);
    const VerifyReport report = session.verify({.model = options});
    EXPECT_TRUE(report.passed) << to_string(precision) << ": " << report.summary;
  }
}

TEST(State, AFullCacheAndAnotherModelAreRefused) {
  Session session;
  Program& step = session.program(state_model("t5"), 0);
  EXPECT_THAT([&] { generate(step, session.inputs().values, 38); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("position 40 failed")));
  Program& other = session.program(state_model("buffers"), 0);
  EXPECT_THAT([&] { generate(other, session.inputs().values, 1); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("--static-cache")));
}

TEST(State, StepsGoOnAndEveryRunStartsAfresh) {
  const std::vector<NamedTensor> expected = answers_of("buffers");
  // PyTorch decomposes a write at a constant index into a choice among all elements.
  for (const auto& [name, in_place] : {std::pair{"buffers", 1}, {"buffers_decomposed", 0}}) {
    Session session;
    Program& program = session.program(state_model(name), 0);
    const std::vector<Tensor>& inputs = session.inputs().values;
    EXPECT_EQ(count_in_place(program.graph()), in_place) << name;
    const Tensor ring = program.run(inputs).at(1);
    const Tensor ring_then = ring.clone();
    for (const NamedTensor& answer : expected) expect_close(program.step(inputs).at(0), answer.tensor);
    expect_close(ring, ring_then);
    expect_close(session.run({.model = state_model(name), .repeat = 3}).outputs.at(0), expected[0].tensor);
  }
}

TEST(State, ALoopThatWritesRowsSharesItsKernelsAndCopiesOnlyWhatIsStillRead) {
  Session session;
  expect_close(session.run({.model = state_model("rows"), .repeat = 2}).outputs.at(0),
               answers_of("rows").at(0).tensor);
  const Program& program = session.program(state_model("rows"), 0);
  EXPECT_LT(program.artifact().kernels.size(), 12);
  EXPECT_GE(count_in_place(program.graph()), 100);
}

TEST(State, AFiniteMaskHidesNothingFromARowThatAnEarlierMaskHasEmptied) {
  Session session;
  expect_close(session.run({.model = state_model("two_masks"), .repeat = 1}).outputs.at(0),
               answers_of("two_masks").at(0).tensor);
}

TEST(State, LibTorchReadsABufferAsItWasBeforeItsWrite) {
  ModelOptions options = state_model("old_rows");
  options.offloads = {parse_offload_rule("head=libtorch")};
  expect_close(Session().run({.model = options, .repeat = 2}).outputs.at(0),
               answers_of("old_rows").at(0).tensor);
}

TEST(State, APromptAndPackedValuesVerifyInFewBits) {
  for (const auto& [name, precision] : {std::pair{"prompt", Precision::BFloat16},
                                        {"prompt", Precision::Int8},
                                        {"weighed_codes", Precision::W8}}) {
    ModelOptions options = state_model(name);
    options.precisions = {{"", precision}};
    const VerifyReport report = Session().verify({.model = options});
    EXPECT_TRUE(report.passed) << name << ": " << report.summary;
  }
}

TEST(State, AccuracyHasARowForEachProjection) {
  const Outcome outcome = spanlight(cat("accuracy '", state_model("llama").path, "' --precision w8"));
  for (const char* layer : {"q_proj", "k_proj", "v_proj"})
    EXPECT_THAT(outcome.out, testing::HasSubstr(layer));
}

TEST(State, LongCausalAttentionStoresNeitherScoresNorMask) {
  Session session;
  const Measurement run = session.run({.model = state_model("causal"), .repeat = 1});
  expect_close(run.outputs.at(0), answers_of("causal").at(0).tensor);
  EXPECT_LT(run.report.memory.weights + run.report.memory.arena, 700 * 700);
}

}  // namespace
}  // namespace spanlight::test
