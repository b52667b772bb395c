// `spanlight diff` on models that differ in one planted way each.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "core/support/shell_words.h"
#include "core/support/text.h"
#include "core/workspace/workspace.h"
#include "tests/app/shell.h"
#include "tests/support/paths.h"
#include "tests/support/ssh_server.h"

namespace spanlight::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string planted(const std::string& name) {
  return name.starts_with('/') ? name : cat(fixture_dir("diff_models"), '/', name);
}

Outcome diff(const std::string& a, const std::string& b, const std::string& flags = "",
             const std::string& prefix = "") {
  return spanlight(cat("diff ", shell_quoted(planted(a)), ' ', shell_quoted(planted(b)), ' ', flags), prefix);
}

/// `ops blocks.1.act`
std::vector<std::string> changes_in(const Outcome& outcome) {
  std::vector<std::string> changes;
  const Json json = outcome.json();
  for (const Json& layer : json["layers"])
    changes.push_back(cat(layer["change"].get<std::string>(), ' ', layer["scope"].get<std::string>()));
  EXPECT_EQ(outcome.status, changes.empty() ? 0 : 1) << outcome.err;
  return changes;
}

std::vector<std::string> changes(const std::string& a, const std::string& b) {
  return changes_in(diff(a, b, "--json"));
}

TEST(Diff, FindsOneChangedWeightAndItsSize) {
  const Outcome outcome = diff("net.pt2", "weight.pt2", "--json");
  EXPECT_THAT(changes_in(outcome), ElementsAre("weights blocks.2.conv"));
  const Json json = outcome.json();
  EXPECT_EQ(json["format"], 1);
  ASSERT_EQ(json["layers"][0]["weights"].size(), 1U);
  const Json& weight = json["layers"][0]["weights"][0];
  EXPECT_EQ(weight["a"]["name"], "blocks.2.conv.weight");
  EXPECT_EQ(weight["changed_elements"], 1);
  EXPECT_NEAR(weight["max_abs"].get<double>(), 0.5, 1e-6);
}

TEST(Diff, FindsAChangedActivationAttributeShapeOrOrder) {
  EXPECT_THAT(changes("net.pt2", "activation.pt2"), ElementsAre("ops blocks.1.act"));
  EXPECT_THAT(changes("net.pt2", "padding.pt2"), ElementsAre("ops blocks.0.conv"));
  EXPECT_THAT(changes("net.pt2", "wider.pt2"), ElementsAre("ops head"));
  EXPECT_THAT(changes("net.pt2", "reordered.pt2"), ElementsAre("ops blocks.1"));
  EXPECT_THAT(diff("net.pt2", "activation.pt2").out, HasSubstr("ReLU → GELU"));
}

TEST(Diff, AnInsertedBlockRenumbersItsSiblingsAndChangesNone) {
  const Outcome outcome = diff("net.pt2", "inserted.pt2", "--json");
  EXPECT_THAT(changes_in(outcome), ElementsAre("added blocks.1"));
  EXPECT_EQ(outcome.json()["renumbered"][1]["scope_b"], "blocks.3");
  EXPECT_THAT(changes("inserted.pt2", "wrapped.pt2"), ElementsAre("removed blocks.1"));
}

TEST(Diff, AWrapperIsNoChangeButANewNameIs) {
  EXPECT_THAT(changes("net.pt2", "wrapped.pt2"), IsEmpty());
  EXPECT_THAT(changes("wrapped.pt2", "activation.pt2"), ElementsAre("ops _orig_mod.module.blocks.1.act"));
  EXPECT_THAT(changes("net.pt2", "nested.pt2"), ElementsAre("added scores"));
  EXPECT_THAT(changes("net.pt2", "renamed.pt2"), ElementsAre("renamed head"));
}

TEST(Diff, OneModelInTwoFormsIsTheSame) {
  for (const char* form : {"net_decomposed.pt2", "net_scripted.pt"})
    EXPECT_THAT(changes("net.pt2", form), IsEmpty()) << form;
  for (const char* form : {"spelled_decomposed.pt2", "spelled_traced.pt"})
    EXPECT_THAT(changes("spelled.pt2", form), IsEmpty()) << form;
}

TEST(Diff, AnotherFormHidesNoChangeThatOrdinaryValuesWouldNotShow) {
  EXPECT_THAT(changes("spelled_decomposed.pt2", "spelled_relu6.pt2"), ElementsAre("ops "));
  EXPECT_THAT(changes("spelled_decomposed.pt2", "spelled_epsilon.pt2"), ElementsAre("ops norm"));
}

TEST(Diff, MeasuresRenamedCodesByTheNumbersThatTheyStandFor) {
  const Outcome outcome = diff("net.pt2", "quantized.pt2", "--json");
  EXPECT_THAT(changes_in(outcome), ElementsAre("ops head"));
  const Json weight = outcome.json()["layers"][0]["weights"][0];
  EXPECT_EQ(weight["a"]["name"], "head.weight");
  EXPECT_EQ(weight["b"]["name"], "head._frozen_param0");
  EXPECT_THAT(weight["error"].get<double>(), testing::AllOf(testing::Gt(0), testing::Lt(0.01)));
}

TEST(Diff, ANarrowerDtypeChangesWeightsAndNoOps) {
  EXPECT_THAT(changes("net.pt2", "half.pt2"),
              testing::AllOf(testing::SizeIs(8), testing::Each(testing::StartsWith("weights "))));
}

TEST(Diff, ComparesCheckpoints) {
  EXPECT_THAT(changes("net.pth", "weight.pth"), ElementsAre("weights blocks.2.conv"));
  EXPECT_THAT(changes("net.pt2", "net.pth"), IsEmpty());
  EXPECT_THAT(changes("net.pth", "strided.pth"), IsEmpty());
  const Json narrow = diff("net.pth", "bfloat16.pth", "--json").json()["layers"][0]["weights"][0];
  EXPECT_EQ(narrow["b"]["dtype"], "bfloat16");
  EXPECT_THAT(narrow["error"].get<double>(), testing::AllOf(testing::Gt(0), testing::Lt(1.0 / 256)));
  EXPECT_THAT(diff("net.pt2", "net.pth", "--run").err, HasSubstr("error: net.pth holds only tensors"));
}

TEST(Diff, ReadsAWeightToItsLastPiece) {
  const Json weight =
      diff("long.safetensors", "long_changed.safetensors", "--json").json()["layers"][0]["weights"][0];
  EXPECT_EQ(weight["changed_elements"], 1);
  EXPECT_EQ(weight["error"], 0.5);
}

TEST(Diff, ARunNamesTheLayerWhereValuesPartEvenWithinAFusedKernel) {
  const auto run = [](const char* other) { return diff("net.pt2", other, "--run --seconds 0.01 --json"); };
  const Json both = run("both.pt2").json();
  EXPECT_EQ(both["first_divergence"], "blocks.1.act");
  EXPECT_GT(both["error"].get<double>(), 1e-3);
  const auto stem = std::ranges::find(both["times"], "stem",
                                      [](const Json& layer) { return layer["scope"].get<std::string>(); });
  ASSERT_NE(stem, both["times"].end());
  EXPECT_EQ((*stem)["error"], 0);
  EXPECT_GT((*stem)["a_ms"].get<double>(), 0);
  EXPECT_GT((*stem)["b_ms"].get<double>(), 0);
  EXPECT_EQ(run("weight.pt2").json()["first_divergence"], "blocks.2.conv");
  EXPECT_EQ(run("inserted.pt2").json()["first_divergence"], "blocks.1");
  const Outcome same = run("net_decomposed.pt2");
  EXPECT_EQ(same.status, 0) << same.err;
  EXPECT_EQ(same.json()["first_divergence"], nullptr);
}

TEST(Diff, TwoWorkspacesDifferWhereTheirRulesDo) {
  Workspace workspace{.options = {.path = planted("net.pt2")}};
  write_workspace(workspace, scratch("plain.spanlight"));
  workspace.options.precisions = {{"blocks.1.conv", Precision::BFloat16}};
  write_workspace(workspace, scratch("narrow.spanlight"));
  const Outcome outcome =
      diff(scratch("plain.spanlight"), scratch("narrow.spanlight"), "--run --seconds 0.01 --json");
  EXPECT_THAT(changes_in(outcome), ElementsAre("ops blocks.1.conv"));
  EXPECT_EQ(outcome.json()["layers"][0]["detail"], "by rule, float32 → bfloat16");
  EXPECT_EQ(outcome.json()["first_divergence"], "blocks.1.conv");
}

TEST(Diff, SaysWhatCannotBeCompared) {
  const Outcome batch = diff("net.pt2", "batch.pt2", "--run --json");
  EXPECT_EQ(batch.status, 1);
  EXPECT_THAT(batch.json()["layers"], IsEmpty());
  EXPECT_THAT(batch.err,
              HasSubstr("error: The two cannot run on the same inputs: net.pt2 takes f32[1,3,8,8], but "
                        "batch.pt2 takes f32[2,3,8,8]."));
  const Outcome unrelated = diff("net.pt2", "unrelated.pt2");
  EXPECT_EQ(unrelated.status, 1);
  EXPECT_THAT(unrelated.out, HasSubstr("net.pt2 and unrelated.pt2 have nothing in common"));
  EXPECT_THAT(diff("net_scripted.pt", "net_scripted.pt").err, HasSubstr("--shape"));
  EXPECT_THAT(diff("net.pt2", "missing.pt2").err, HasSubstr("There is no file"));
  EXPECT_EQ(spanlight("diff model.pt2").status, 2);
}

TEST(Diff, BothFilesTravelToAHost) {
  SshServer& server = SshServer::shared();
  server.reset();
  const Outcome outcome =
      diff("net.pt2", "both.pt2", "--json --host box", "SPANLIGHT_SSH=" + shell_quoted(server.ssh_command()));
  EXPECT_THAT(changes_in(outcome), ElementsAre("ops blocks.1.act", "weights blocks.2.conv"));
  EXPECT_EQ(outcome.json()["host"], "box");
}

}  // namespace
}  // namespace spanlight::test
