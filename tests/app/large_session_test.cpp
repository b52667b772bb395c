// A session that keeps only the final stage of a model, as the worker does with a very large one.
#include <gtest/gtest.h>

#include <algorithm>

#include "app/session/session.h"
#include "core/ir/text.h"
#include "tests/app/shell.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

TEST(LargeSession, LowersOnceMoreForEarlierStagesAndGivesTheSameAnswers) {
  const ModelOptions model{.path = fixture_dir("command_models") + "/model.pt2"};
  int lowerings = 0;
  const auto count = [&](const std::string& activity, int64_t, int64_t) {
    if (activity == "Optimising") ++lowerings;
  };
  Session sparing(count, open_device, /*most_nodes_kept=*/1);
  Session keeping;
  const Opened& opened = sparing.open(model);
  const Graph* final_graph = &sparing.stage({model, kFinalStage});
  sparing.run({model, 1, 1});
  EXPECT_EQ(lowerings, 1);

  const Origins& origins = opened.info.origins;
  for (const StageSummary& stage : keeping.open(model).stages) {
    EXPECT_EQ(to_text(sparing.stage({model, stage.name}), origins),
              to_text(keeping.stage({model, stage.name}), origins));
    EXPECT_EQ(std::ranges::find(opened.stages, stage.name, &StageSummary::name)->nodes, stage.nodes);
  }
  EXPECT_EQ(encode(Reply{1, sparing.offloads({model})}), encode(Reply{1, keeping.offloads({model})}));
  EXPECT_EQ(&sparing.stage({model, kFinalStage}), final_graph);
  EXPECT_EQ(lowerings, 2);
}

TEST(LargeSession, ConvertsAgainForItsFirstLibTorchRule) {
  ModelOptions model{.path = fixture_dir("command_models") + "/model.pt2"};
  Session sparing({}, open_device, /*most_nodes_kept=*/1);
  sparing.open(model);
  model.offloads = offloads({"head=libtorch"});
  const Graph& graph = sparing.stage({model, kFinalStage});
  EXPECT_TRUE(std::ranges::any_of(graph.nodes(),
                                  [](const NodePtr& node) { return node->label() == "aten::linear"; }));
}

}  // namespace
}  // namespace spanlight::test
