// Runs ops near overflow and cancellation, and on NaN and infinity, and compares with PyTorch's answers.
#include <gtest/gtest.h>

#include <cmath>
#include <fstream>

#include "app/session/session.h"
#include "importer/formats/npz.h"
#include "tests/support/paths.h"

namespace spanlight {
namespace {

struct Case {
  std::string name;
  std::string file;
};

std::string fixture(const std::string& name) { return test::fixture_dir("extreme_models") + "/" + name; }

std::vector<Case> listed_cases() {
  std::ifstream list(fixture("cases.txt"));
  std::vector<Case> cases;
  for (Case next; list >> next.name >> next.file;) cases.push_back(next);
  return cases;
}

bool is_within(double got, double wanted, double allowed) {
  return got == wanted || (std::isnan(got) && std::isnan(wanted)) || std::abs(got - wanted) <= allowed;
}

/// The rows of `expected` are PyTorch's answer, another that is right too, and the error allowed.
void expect_answer(const Tensor& got, const NamedTensor& expected) {
  const int64_t count = got.type.elements();
  ASSERT_EQ(expected.tensor.type.shape, (Shape{3, count})) << expected.name;
  for (int64_t at = 0; at < count; ++at) {
    const double value = got.number(at);
    const double answer = expected.tensor.number(at);
    const double other = expected.tensor.number(count + at);
    const double allowed = expected.tensor.number((2 * count) + at);
    ASSERT_TRUE(is_within(value, answer, allowed) || is_within(value, other, allowed))
        << expected.name << " has " << value << " in place of " << answer << " or " << other << " at " << at;
  }
}

class Extremes : public testing::TestWithParam<Case> {};

TEST_P(Extremes, GivePyTorchsAnswers) {
  const Case& tried = GetParam();
  const ModelOptions options{.path = fixture(tried.file), .inputs_path = fixture(tried.name + "_inputs.npz")};
  Session session;
  for (const Node* node : session.stage({options, "imported"}).all_nodes())
    EXPECT_EQ(node->backend, kNative) << node->label() << ": " << node->reason;

  const std::vector<Tensor> outputs = session.run({.model = options, .repeat = 1, .threads = 1}).outputs;
  const std::vector<NamedTensor> expected = read_arrays(fixture(tried.name + "_expected.npz"));
  ASSERT_EQ(outputs.size(), expected.size());
  for (size_t index = 0; index < outputs.size(); ++index) expect_answer(outputs[index], expected[index]);
  EXPECT_GE(outputs.size(), tried.name == "chosen" ? 60U : 250U) << "results were compared";
}

INSTANTIATE_TEST_SUITE_P(Saved, Extremes, testing::ValuesIn(listed_cases()),
                         [](const auto& tried) { return cat(tried.param.name, '_', tried.index); });

}  // namespace
}  // namespace spanlight
