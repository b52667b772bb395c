// `spanlight tune` on real models. Which rules are fastest depends on the machine, so nothing here expects
// any.
#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/support/shell_words.h"
#include "core/support/text.h"
#include "core/tune/torchao_config.h"
#include "core/tune/tuned_rules.h"
#include "core/workspace/workspace.h"
#include "tests/app/shell.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

using testing::HasSubstr;

std::string tune_file(const std::string& name) { return cat(fixture_dir("tune_models"), '/', name); }

Outcome run_tune(const std::string& model, const std::string& arguments, const std::string& prefix = "") {
  std::filesystem::remove(scratch("fast.spanlight"));
  return spanlight(cat("tune ", tune_file(model), " -o ", scratch("fast.spanlight"), ' ', arguments), prefix);
}

Json tuned(const std::string& model, const std::string& arguments, const std::string& prefix = "") {
  const Outcome outcome = run_tune(model, arguments + " --json", prefix);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return outcome.json();
}

double saved_error(const std::string& flags = "") {
  return spanlight(cat("accuracy --json ", scratch("fast.spanlight"), ' ', flags)).json().at("error");
}

TEST(TuneCommand, SparesTheLayerWithOutliersAndWritesAWorkspaceThatReproducesTheBest) {
  const Json json = tuned("outliers.pt2", "--max-error 0.02 --seconds 3");
  EXPECT_EQ(json["format"], 1);
  EXPECT_LT(json["baseline"]["error"], 1e-6);
  EXPECT_LE(json["best"]["error"], 0.02);
  EXPECT_NEAR(saved_error(), json["best"]["error"], 1e-6);
  EXPECT_THAT(json["frontier"], testing::Contains(json["best"]));
  for (size_t index = 1; index < json["frontier"].size(); ++index)
    EXPECT_LE(json["frontier"][index - 1]["median_ms"], json["frontier"][index]["median_ms"]);
  const Json offloads = spanlight("offloads --json " + scratch("fast.spanlight")).json();
  for (const Json& op : offloads.at("ops"))
    EXPECT_FALSE(op["scope"] == "blocks.2.down" && op["precision"] == "int8");

  const TuneReport report = read_workspace(scratch("fast.spanlight")).tuning.value();
  EXPECT_EQ(flags_text(report.points.at(1).rules), "--precision int8");
  EXPECT_GT(report.points[1].error, 0.05);
}

TEST(TuneCommand, TheWorkspaceCalibratesOnNoSampleThatWasHeldOut) {
  const std::string samples = " --samples " + tune_file("images.npz");
  const Json json = tuned(
      "images.pt2", "--max-error 0.5 --seconds 1 --search kernels --precision int8 --calibrate 6" + samples);
  EXPECT_EQ(json["held_out"], 6);
  EXPECT_EQ(json["best"]["samples"], 12);
  EXPECT_GT(json["best"]["held_out_error"], json["best"]["error"]);
  EXPECT_NEAR(saved_error(), json["best"]["error"], 1e-6);
  EXPECT_GT(std::abs(saved_error("--calibrate 12") - json["best"]["error"].get<double>()), 1e-4);

  const Json searched = tuned("images.pt2", "--max-error 0.5 --seconds 0.01" + samples);
  EXPECT_NEAR(saved_error(), searched["best"]["error"], 1e-6);
  const TuneReport report = read_workspace(scratch("fast.spanlight")).tuning.value();
  EXPECT_EQ(flags_text(report.points.at(1).rules), "--precision int8 --calibrate 6");
}

TEST(TuneCommand, SaysThatNothingBeatsTheBaselineThroughALauncherToo) {
  const Outcome outcome =
      run_tune("images.pt2", "--max-error 0 --seconds 1 --search precision --launcher env");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("Nothing beats the baseline"));
  const Workspace workspace = read_workspace(scratch("fast.spanlight"));
  EXPECT_TRUE(std::filesystem::equivalent(workspace.options.path, tune_file("images.pt2")));
  EXPECT_TRUE(workspace.options.precisions.empty());
  EXPECT_EQ(workspace.unconfirmed_machine.launcher, "env");
}

TEST(TuneCommand, KeepsTheBestSoFarOnCtrlC) {
  const std::string log = scratch("progress");
  const std::string interrupting = cat(R"("$0" "$@" 2>)", log, " & until grep -qs -e after -e error: ", log,
                                       "; do sleep 0.02; done; kill -INT $!; wait $!");
  for (const char* machine : {"", " --launcher env"}) {
    std::filesystem::remove(log);
    const Json json = tuned("outliers.pt2", cat("--max-error 0.02 --seconds 3000", machine),
                            "sh -c " + shell_quoted(interrupting));
    EXPECT_EQ(json["complete"], false);
    EXPECT_NEAR(saved_error(), json["best"]["error"], 1e-6);
  }
}

TEST(TuneCommand, RefusesInOneSentenceAndWritesNothing) {
  const auto expect_refusal = [](const char* model, const std::string& arguments, int status,
                                 const char* words) {
    const Outcome outcome = run_tune(model, arguments);
    EXPECT_EQ(outcome.status, status) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(words));
    EXPECT_FALSE(std::filesystem::exists(scratch("fast.spanlight")));
  };
  expect_refusal("noisy.pt2", "--max-error 0.01 --seconds 0.1", 1, "No rules keep the error within 0.01");
  expect_refusal("outliers.pt2", "--max-error 0.01 --samples " + tune_file("images.npz"), 1,
                 "with one more leading axis");
  expect_refusal("images.pt2", "--max-error 0.01 --torchao " + tune_file("images.pt2"), 1, "the model");
  expect_refusal("images.pt2", "--max-error 0.01 --torchao /nowhere/config.py", 1, "/nowhere/config.py");
  expect_refusal("images.pt2", "--max-error nan", 2, "is not an error");
  expect_refusal("images.pt2", "--max-error 0.01 --seconds 0", 2, "is not a number of seconds");
  expect_refusal("images.pt2", "", 2, "--max-error");
}

TEST(TorchaoConfig, NamesEachQuantizedLinearAsTextAndListsTheRest) {
  Origins origins;
  const auto add = [&](const std::string& path, const char* class_name, const Shape& shape) {
    const ScopeId scope = origins.add_scope(path);
    origins.set_class_name(scope, class_name);
    origins.add_parameter(scope, {path + ".weight", {DType::Float32, shape, {}}});
    origins.add_span({scope, kRootCall, path});
  };
  add("stem", "Conv2d", {8, 3, 3, 3});
  add("a\"\nb\\", "Linear", {8, 8});
  add("mlp.up", "Linear", {64, 96});
  add("mlp.odd", "Linear", {64, 50});
  add("gate", "Linear", {8, 8});
  add("head", "Linear", {8, 8});
  const TorchaoConfig config = torchao_config(origins, with_rules({}, {{"precisions", "int8"},
                                                                       {"precisions", "mlp=w4"},
                                                                       {"precisions", "gate=w8"},
                                                                       {"precisions", "head=bfloat16"},
                                                                       {"offloads", "stem=dnnl"}}));
  EXPECT_THAT(config.text, HasSubstr(R"(LAYERS = {
    "a\"\nb\\": INT8,
    "mlp.up": w4(96),
    "gate": W8,
})"));
  EXPECT_EQ(config.layers, 3);
  EXPECT_THAT(config.left_out, testing::ElementsAre("bfloat16 for 1 Linear layer", "int8 for 1 Conv2d layer",
                                                    HasSubstr("stem=dnnl")));
}

}  // namespace
}  // namespace spanlight::test
