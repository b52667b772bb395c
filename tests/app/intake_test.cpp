// Inputs and dtypes that people have and the IR does not, and what `export` records about a file.
#include <gmock/gmock.h>

#include "app/session/session.h"
#include "tests/support/error_of.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

std::string fixture(const std::string& name) { return cat(fixture_dir("intake_models"), '/', name); }

double first_output(const ModelOptions& options) {
  return Session().run({.model = options, .repeat = 1}).outputs.at(0).number(0);
}

auto has_problem(const char* part) { return Contains(Field(&Problem::message, HasSubstr(part))); }

TEST(Intake, TakesUnsignedTokenIds) {
  for (const char* model : {"tokens.pt2", "tokens.pt"}) {
    for (const char* ids : {"uint16.npy", "uint32.npy", "uint64.npy"})
      EXPECT_EQ(first_output({.path = fixture(model), .input_files = {fixture(ids)}}), 65535) << model << ids;
    EXPECT_THAT(
        error_of([&] { first_output({.path = fixture(model), .input_files = {fixture("huge.npy")}}); }),
        HasSubstr("holds 9223372036854775808, which is too large for int64"));
  }
}

TEST(Intake, OpensAModelWithAnUnknownDtypeAndRunsItUnlessAnOpReadsThat) {
  Session session;
  const ModelOptions unread{.path = fixture("unread_scale.pt2")};
  EXPECT_THAT(session.open(unread).info.problems, has_problem("holds tensors in float8_e4m3fnuz"));
  EXPECT_EQ(first_output(unread), 2);

  const ModelOptions read{.path = fixture("read_scale.pt2")};
  EXPECT_FALSE(session.stage({read, "source"}).nodes().empty());
  EXPECT_THAT(error_of([&] { first_output(read); }), HasSubstr("computes on float8_e4m3fnuz"));
}

TEST(Intake, MarksADraft) {
  Session session;
  EXPECT_THAT(session.open({.path = fixture("draft.pt2")}).info.problems,
              has_problem("is a draft. The model branches on a tensor at net.py:7"));
}

TEST(Intake, TellsVerifyWhichInputsWereMadeUp) {
  Session session;
  const VerifyReport recorded = session.verify({{.path = fixture("draft.pt2")}});
  EXPECT_THAT(recorded.made_up_inputs, ElementsAre("input"));
  EXPECT_THAT(recorded.summary, HasSubstr("The values of input were made up"));

  ModelOptions options{.path = fixture("tokens.pt2")};
  EXPECT_THAT(session.verify({options}).made_up_inputs, IsEmpty());
  options.seed = 3;
  EXPECT_THAT(session.verify({options}).made_up_inputs, ElementsAre("input"));
  options.input_files = {fixture("uint16.npy")};
  EXPECT_THAT(session.verify({options}).made_up_inputs, IsEmpty());
}

}  // namespace
}  // namespace spanlight::test
