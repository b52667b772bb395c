// The default number of threads, in the commands and in the libraries that they call.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "core/support/text.h"
#include "tests/app/shell.h"

namespace spanlight::test {
namespace {

using testing::HasSubstr;

TEST(Threads, FollowOpenMpsVariableUnlessTheyAreNamed) {
  const auto run = [](const char* value, const char* options = "") {
    return spanlight(cat("run model.pt2 --repeat 1 --json ", options), cat("OMP_NUM_THREADS=", value));
  };
  EXPECT_EQ(run("1").json()["threads"], 1);
  EXPECT_EQ(run("5,2").json()["threads"], 5);
  EXPECT_EQ(run("1", "--threads 3").json()["threads"], 3);
  EXPECT_THAT(spanlight("devices", "OMP_NUM_THREADS=5").out, HasSubstr(" 5 threads"));

  const Outcome unset = run("");
  const Outcome nonsense = run("-4", "--offload stem=dnnl --offload head=libtorch");
  EXPECT_EQ(unset.err, "");
  EXPECT_THAT(nonsense.err, HasSubstr("warning: OMP_NUM_THREADS is ignored, since '-4'"));
  EXPECT_EQ(nonsense.json()["threads"], unset.json()["threads"]);
}

TEST(Threads, ReachOneDnnAndLibTorch) {
  EXPECT_THAT(
      spanlight("run model.pt2 --repeat 1 --offload dnnl", "OMP_NUM_THREADS=5,2 ONEDNN_VERBOSE=1").err,
      HasSubstr("nthr:5"));
  // MKL's own variable would win in a LibTorch that is left to itself.
  const Outcome outcome = spanlight("run model.pt2 --repeat 1 --offload libtorch",
                                    "OMP_NUM_THREADS=1 MKL_NUM_THREADS=2 MKL_VERBOSE=1");
  EXPECT_THAT(outcome.err, HasSubstr("NThr:1"));
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("NThr:2")));
}

}  // namespace
}  // namespace spanlight::test
