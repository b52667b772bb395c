// Exact zeros, whole numbers, ties and constant rows, from a model's file to its results.
#include <gtest/gtest.h>

#include <cmath>

#include "app/session/session.h"
#include "importer/formats/npz.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

/// A whole number has to be met exactly.
bool agrees(double got, double wanted) {
  constexpr double kTolerance = 1e-5;
  return wanted == std::round(wanted) ? got == wanted : std::abs(got - wanted) <= kTolerance;
}

void expect_answers(const std::string& name) {
  const std::string stem = cat(fixture_dir("exactness_models"), '/', name);
  const std::vector<NamedTensor> expected = read_arrays(stem + ".npz");
  for (const char* form : {".pt2", "_decomposed.pt2"}) {
    const std::vector<Tensor> outputs = Session().run({.model = {.path = stem + form}, .repeat = 1}).outputs;
    ASSERT_EQ(outputs.size(), expected.size());
    for (size_t index = 0; index < outputs.size(); ++index) {
      const auto& [key, wanted] = expected[index];
      ASSERT_EQ(outputs[index].type, wanted.type) << key;
      int64_t wrong = 0;
      for (int64_t at = 0; at < wanted.type.elements(); ++at)
        wrong += agrees(outputs[index].number(at), wanted.number(at)) ? 0 : 1;
      EXPECT_EQ(wrong, 0) << key << " in " << name << form;
    }
  }
}

TEST(Exactness, SumsOfWholeNumbersTipNoStep) { expect_answers("steps"); }
TEST(Exactness, ZeroAndConstantRegionsStaySo) { expect_answers("regions"); }
TEST(Exactness, NormsOfConstantRowsAreZero) { expect_answers("norms"); }

}  // namespace
}  // namespace spanlight::test
