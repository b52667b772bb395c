// Inputs that a model's file rules out: by a guard on their shapes, or an assertion on their values.
#include <gmock/gmock.h>

#include "app/session/session.h"
#include "tests/support/error_of.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string fixture(const std::string& name) { return cat(fixture_dir("condition_models"), '/', name); }

std::vector<Tensor> outputs_of(const ModelOptions& options) {
  return Session().run({.model = options, .repeat = 1, .threads = 1}).outputs;
}

TEST(Guards, RefuseShapesThatTakeAnotherBranchAndNameTheCondition) {
  struct Case {
    const char* file;
    std::vector<std::string> allowed;
    std::vector<std::string> refused;
    const char* condition;
    const char* fact;
  };
  for (const auto& [file, allowed, refused, condition, fact] : std::vector<Case>{
           {"even.pt2", {"x=8x3"}, {"x=7x3"}, "x[0]%2", "x[0] is 7"},
           {"tall.pt2", {"x=9x8"}, {"x=8x9"}, "x[0] > x[1]", "x[0] is 8 and x[1] is 9"},
           {"oblong.pt2", {"x=3x9"}, {"x=5x5"}, "x[0] != x[1]", "x[1] is 5"},
           {"nested.pt2", {"batch.ids=9"}, {"extra.0=9"}, "batch.ids[0] > extra.0[0]", "extra.0[0] is 9"}}) {
    SCOPED_TRACE(file);
    const ModelOptions options{.path = fixture(file), .shapes = allowed};
    EXPECT_EQ(outputs_of(options).size(), 1U);
    Session session;
    for (const Problem& problem : session.open(options).info.problems)
      EXPECT_EQ(problem.severity, Severity::Note) << problem.message;
    EXPECT_THAT(error_of([&] { outputs_of({.path = fixture(file), .shapes = refused}); }),
                AllOf(HasSubstr(condition), HasSubstr(fact)));
  }
}

TEST(Assertions, EndARunWithTheLayerAndTheModelsMessage) {
  struct Case {
    const char* file;
    double answer;
    const char* message;
  };
  for (const auto& [file, answer, message] :
       std::vector<Case>{{"positive.pt2", 9, "x must be positive"},
                         {"positive_core.pt2", 9, "x must be positive"},
                         {"counted.pt2", 9, ">= 2"},
                         {"pinned.pt2", 9, "assertion fails"},
                         {"pinned_core.pt2", 9, "assertion fails"},
                         {"counted_core.pt2", 9, ">= 2"},
                         {"in_a_branch.pt2", 9, "x must be positive"},
                         {"in_a_branch_core.pt2", 9, "x must be positive"},
                         {"raising.pt", 3, "x must be positive"},
                         {"raising_in_a_loop.pt", -35, "x must be positive"}}) {
    for (const int optimization : {0, 2}) {
      SCOPED_TRACE(cat(file, " at -O", optimization));
      ModelOptions options{.path = fixture(file), .input_files = {fixture("positive.npy")}};
      options.optimization = optimization;
      EXPECT_EQ(outputs_of(options).at(0).number(0), answer);
      const VerifyReport report = Session().verify({options});
      EXPECT_TRUE(report.passed) << report.summary;
      options.input_files = {fixture("negative.npy")};
      EXPECT_THAT(error_of([&] { outputs_of(options); }), AllOf(HasSubstr("inner"), HasSubstr(message)));
    }
  }
}

}  // namespace
}  // namespace spanlight::test
