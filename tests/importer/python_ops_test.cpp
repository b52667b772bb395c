// The ops that PyTorch defines in Python, as they are converted and as Verify's reference computes them.
#include <gtest/gtest.h>

#include <cmath>
#include <fstream>

#include "app/session/session.h"
#include "importer/formats/npz.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

struct Case {
  std::string name;
  /// `exact` or `close`.
  std::string match;
};

std::string fixture(const std::string& name) { return cat(fixture_dir("python_op_models"), '/', name); }

std::vector<Case> listed_cases() {
  std::ifstream list(fixture("cases.txt"));
  std::vector<Case> cases;
  for (Case next; list >> next.name >> next.match;) cases.push_back(next);
  return cases;
}

void expect_answer(const Tensor& got, const NamedTensor& expected, double tolerance) {
  ASSERT_EQ(to_string(got.type), to_string(expected.tensor.type)) << expected.name;
  for (int64_t at = 0; at < got.type.elements(); ++at) {
    const double value = got.number(at);
    const double wanted = expected.tensor.number(at);
    if (value == wanted || (std::isnan(value) && std::isnan(wanted))) continue;
    ASSERT_NEAR(value, wanted, tolerance * (std::abs(wanted) + 0.1)) << expected.name << " at " << at;
  }
}

class PythonOps : public testing::TestWithParam<Case> {};

TEST_P(PythonOps, RunNativelyAndGivePyTorchsAnswers) {
  const ModelOptions options{.path = fixture(GetParam().name + ".pt2")};
  Session session;
  for (const Node* node : session.stage({options, "imported"}).all_nodes())
    EXPECT_EQ(node->backend, kNative) << node->label() << ": " << node->reason;

  const std::vector<Tensor> outputs = session.run({.model = options, .repeat = 1, .threads = 1}).outputs;
  const std::vector<NamedTensor> expected = read_arrays(fixture(GetParam().name + ".npz"));
  ASSERT_EQ(outputs.size(), expected.size());
  for (size_t index = 0; index < outputs.size(); ++index)
    expect_answer(outputs[index], expected[index], GetParam().match == "exact" ? 0 : 1e-5);

  const VerifyReport report = session.verify({options});
  EXPECT_TRUE(report.passed) << report.summary;
}

INSTANTIATE_TEST_SUITE_P(Saved, PythonOps, testing::ValuesIn(listed_cases()),
                         [](const auto& tried) { return tried.param.name; });

}  // namespace
}  // namespace spanlight::test
