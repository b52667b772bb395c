// Runs the saved models from file to result, and compares with PyTorch's answers.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "app/session/session.h"
#include "app/tensors/tensor_values.h"
#include "importer/formats/npz.h"
#include "tests/support/paths.h"

namespace spanlight {
namespace {

struct Case {
  std::string file;
  std::string inputs;
  std::string expected;
  std::string backend;
};

std::string fixture(const std::string& name) { return test::fixture_dir("converter_models") + "/" + name; }

std::vector<Case> listed_cases() {
  std::ifstream list(fixture("cases.txt"));
  std::vector<Case> cases;
  for (Case next; list >> next.file >> next.inputs >> next.expected >> next.backend;) cases.push_back(next);
  return cases;
}

bool agrees(double got, double wanted, DType dtype) {
  constexpr double kTolerance = 1e-4;
  if (got == wanted || (std::isnan(got) && std::isnan(wanted))) return true;
  return is_float(dtype) && std::isfinite(wanted) &&
         std::abs(got - wanted) <= kTolerance * (std::abs(wanted) + 0.1);
}

/// Runs twice, so that state which outlives a run shows.
void expect_answer(Session& session, const ModelOptions& options, const std::string& expected_file) {
  const std::vector<Tensor> outputs = session.run({.model = options, .repeat = 2, .threads = 1}).outputs;
  const std::vector<NamedTensor> expected = read_arrays(fixture(expected_file));
  ASSERT_EQ(outputs.size(), expected.size());
  for (size_t index = 0; index < outputs.size(); ++index) {
    const auto& [name, wanted] = expected[index];
    const Tensor got = row_major(outputs[index]);
    EXPECT_EQ(to_string(got.type), to_string(wanted.type)) << name;
    for (int64_t at = 0; got.type == wanted.type && at < wanted.type.elements(); ++at) {
      if (agrees(got.number(at), wanted.number(at), wanted.type.dtype)) continue;
      ADD_FAILURE() << name << " has " << got.number(at) << " in place of " << wanted.number(at) << " at "
                    << at;
      break;
    }
  }
}

std::vector<std::string> fallbacks_in(Session& session, const ModelOptions& options) {
  std::vector<std::string> fallbacks;
  for (const Node* node : session.stage({options, "imported"}).all_nodes()) {
    if (node->backend == kLibTorch) fallbacks.push_back(cat(node->label(), ": ", node->reason));
  }
  return fallbacks;
}

class Answers : public testing::TestWithParam<Case> {};

TEST_P(Answers, ArePyTorchs) {
  const Case& tried = GetParam();
  const ModelOptions options{.path = fixture(tried.file), .inputs_path = fixture(tried.inputs)};
  Session session;
  const std::vector<std::string> fallbacks = fallbacks_in(session, options);
  EXPECT_EQ(fallbacks.empty(), tried.backend == "native") << join(fallbacks, "\n");
  expect_answer(session, options, tried.expected);
  const VerifyReport report = session.verify({options, 1});
  EXPECT_TRUE(report.passed) << report.summary;
}

INSTANTIATE_TEST_SUITE_P(Saved, Answers, testing::ValuesIn(listed_cases()), [](const auto& tried) {
  return cat(tried.param.file.substr(0, tried.param.file.find('.')), '_', tried.index);
});

class TrainingMode : public testing::TestWithParam<const char*> {};

TEST_P(TrainingMode, IsListedByLayerAndCanBeTreatedAsEval) {
  ModelOptions options{.path = fixture(GetParam()), .inputs_path = fixture("training_inputs.npz")};
  Session session;
  const ModelInfo info = session.open(options).info;
  std::vector<std::string> classes;
  for (const Problem& problem : info.problems) {
    if (problem.remedy != Remedy::TreatAsEval || !problem.span) continue;
    classes.push_back(info.origins[info.origins[*problem.span].scope].class_name);
  }
  EXPECT_EQ(join(classes, " "), "BatchNorm1d Dropout");

  options.treat_as_eval = true;
  EXPECT_TRUE(fallbacks_in(session, options).empty());
  expect_answer(session, options, "training_expected.npz");
}

INSTANTIATE_TEST_SUITE_P(Saved, TrainingMode,
                         testing::Values("training_export.pt2", "training_core.pt2", "training_script.pt"));

std::vector<std::string> ops_of(const std::string& file, const std::string& inputs) {
  Session session;
  std::vector<std::string> ops;
  for (const Node* node :
       session.stage({{.path = fixture(file), .inputs_path = fixture(inputs)}, "imported"}).all_nodes()) {
    ops.push_back(node->label());
  }
  return ops;
}

TEST(ScriptedControlFlow, StaysAsRegionsWhereItIsLongOrDependsOnValues) {
  const std::vector<std::string> ops = ops_of("scripted_control_script.pt", "scripted_control_0_inputs.npz");
  EXPECT_EQ(std::count(ops.begin(), ops.end(), "while"), 2);
  EXPECT_EQ(std::count(ops.begin(), ops.end(), "tanh"), 1);
  EXPECT_GE(std::count(ops.begin(), ops.end(), "if"), 2);
}

TEST(ScriptedControlFlow, FoldsWhereItIsConstant) {
  const std::vector<std::string> ops = ops_of("scripted_python_script.pt", "scripted_python_0_inputs.npz");
  EXPECT_EQ(std::count(ops.begin(), ops.end(), "while") + std::count(ops.begin(), ops.end(), "if"), 0);
}

TEST(ScriptedControlFlow, RunsWholeWhereTheIrCannotHoldIt) {
  const ModelOptions options{.path = fixture("growing_list_script.pt"),
                             .inputs_path = fixture("growing_list_0_inputs.npz")};
  EXPECT_EQ(join(ops_of("growing_list_script.pt", "growing_list_0_inputs.npz"), " "),
            "input torchscript::module");
  Session session;
  const std::vector<Problem>& problems = session.open(options).info.problems;
  EXPECT_TRUE(std::any_of(problems.begin(), problems.end(), [](const Problem& problem) {
    return matches_glob("*whole in the TorchScript interpreter*list or dict changes*", problem.message);
  }));
}

}  // namespace
}  // namespace spanlight
