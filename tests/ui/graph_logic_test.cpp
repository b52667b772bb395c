// What the graph finds and marks: search, neighbours, repeats, regions, errors and the steps of the keys.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "core/protocol/reports.h"
#include "core/support/text.h"
#include "tests/ui/test_model.h"
#include "ui/logic/graph/card.h"
#include "ui/logic/graph/marks.h"
#include "ui/logic/graph/opening.h"
#include "ui/logic/graph/slowest.h"
#include "ui/logic/graph/stepping.h"
#include "ui/logic/search.h"

namespace spanlight::ui {
namespace {

class GraphLogic : public testing::Test {
 protected:
  ScopeId scope(const char* path) const { return *origins.find_scope(path); }

  std::string name_of(const StageIndex::Entry& entry) const {
    return entry.is_op ? cat(entry.node->label(), '@', origins.scope_path(entry.home))
                       : node_title(*entry.node);
  }

  std::string found(const char* query) const {
    std::vector<std::string> names;
    for (const Match& match : search(origins, &stage, query))
      names.push_back(match.entry != nullptr ? name_of(*match.entry) : origins[match.scope].path);
    return join(names, " ");
  }

  std::string next_to(const Selection& selection, Side side) const {
    std::vector<std::string> names;
    for (const StageIndex::Entry* entry : neighbours(stage, selection, Coverage(origins, selection), side))
      names.push_back(name_of(*entry));
    return join(names, " ");
  }

  std::shared_ptr<const BoxTree> tree = residual_model();
  const Origins& origins = tree->model().origins;
  const StageIndex& stage = tree->stage();
};

TEST_F(GraphLogic, SearchFindsTheOutermostLayersAndNotAllWithinThem) {
  EXPECT_EQ(found("scope:blocks"), "blocks");
  EXPECT_EQ(found("scope:*.act"), "blocks.0.act blocks.1.act");
  EXPECT_EQ(found("scope:fc"), "blocks.0.fc blocks.1.fc");
  EXPECT_EQ(found("blocks.?.ACT"), "blocks.0.act blocks.1.act");
  EXPECT_EQ(found("hea"), "head head.weight");
  EXPECT_EQ(found("scope:hea"), "");
  EXPECT_EQ(found("  "), "");
}

TEST_F(GraphLogic, SearchFindsOpsByEachFieldAndAllWordsMustHold) {
  EXPECT_EQ(found("op:matmul scope:blocks"), "matmul@blocks.0.fc matmul@blocks.1.fc");
  EXPECT_EQ(found("op:ta* blocks.1"), "tanh@blocks.1.act tanh@blocks.1.act");
  EXPECT_EQ(found("source:batch_norm"), "matmul@stem");
  EXPECT_EQ(found("op:matmul scope:norm"), "matmul@stem");
  EXPECT_EQ(found("kernel:head"), "matmul@head");
  for (const char* word : {"shape:4x4", "shape:[4, 4]", "shape:*×4", "4x4", "dtype:f32", "float32",
                           "device:cpu", "cpu:0", "backend:native", "shape:"}) {
    EXPECT_EQ(found(cat("op:add ", word).c_str()), "add@blocks.0 add@blocks.1") << word;
  }
  for (const char* word :
       {"shape:4", "shape:4x4x4", "4x44", "dtype:int64", "device:cuda*", "backend:dnnl", "colour:red"})
    EXPECT_EQ(found(cat("op:add ", word).c_str()), "") << word;
}

TEST_F(GraphLogic, NeighboursLieOutsideTheSelectionAndAreNoConstants) {
  EXPECT_EQ(next_to(Selection::of(scope("blocks.1")), Side::Producers), "tanh@blocks.0.act");
  EXPECT_EQ(next_to(Selection::of(scope("blocks.1")), Side::Consumers), "matmul@head");
  const Selection stem = selection_of(&stage, search(origins, &stage, "kernel:stem"));
  EXPECT_EQ(next_to(stem, Side::Producers), "x");
  EXPECT_EQ(next_to(stem, Side::Consumers), "matmul@blocks.0.fc add@blocks.0");
  EXPECT_EQ(next_to(Selection::of(scope("head")), Side::Consumers), "");
}

TEST_F(GraphLogic, TheIndexOfAStageCoversWhatAScanDoes) {
  for (uint32_t id = 0; id < origins.scopes().size(); ++id) {
    const Coverage coverage(origins, Selection::of(ScopeId{id}));
    std::vector<const StageIndex::Entry*> scanned;
    for (const StageIndex::Entry& entry : stage.entries()) {
      if (coverage.covers(*entry.node)) scanned.push_back(&entry);
    }
    EXPECT_EQ(coverage.entries_in(stage), scanned);
  }
}

TEST_F(GraphLogic, TheOpsTimesAddUpInEveryStageAndEachCanBeAskedAlone) {
  const Timings timings(origins, profile_of(stage));
  Graph unfused = stage.graph();
  unfused.set_groups({});
  const StageIndex before("imported", unfused);
  // As in a stage before a pass that joins some kernels and renames them.
  std::vector<Group> groups = stage.graph().groups();
  groups[1].name = "earlier";
  unfused.set_groups(groups);
  const StageIndex partly("fuse", unfused);
  for (const StageIndex* shown : {&stage, &before, &partly}) {
    const auto times = timings.by_node(*shown);
    ASSERT_EQ(times.size(), 10U);
    double total = 0;
    for (const auto& [node, time] : times) {
      EXPECT_EQ(timings.of(*shown, *shown->find(node)), time);
      total += time;
    }
    EXPECT_NEAR(total, timings.total(), 1e-9);
  }
}

TEST_F(GraphLogic, ANewHighlightLeavesNothingOfTheOld) {
  Marks marks(*tree, Selection::of(kRootScope), ColourBy::OpClass, nullptr);
  for (uint32_t id = 0; id < origins.scopes().size(); ++id) {
    const Selection selection = Selection::of(ScopeId{id});
    marks.select(*tree, selection, Coverage(origins, selection));
    const Marks fresh(*tree, selection, ColourBy::OpClass, nullptr);
    EXPECT_EQ(marks.highlighted, fresh.highlighted);
  }
}

TEST_F(GraphLogic, ABoxBearsItsWorstError) {
  VerifyReport report;
  for (const Group& group : stage.graph().groups()) {
    Comparison kernel{.name = group.name,
                      .nodes = group.nodes,
                      .verdict = Verdict::Matches,
                      .error = 2e-7,
                      .tolerance = 1e-4};
    for (const NodeId node : group.nodes) merge_spans(kernel.spans, stage.graph()[node].spans);
    report.kernels.push_back(kernel);
  }
  report.kernels[1].verdict = Verdict::Diverges;
  report.kernels[1].error = 0.031;
  report.kernels[4].verdict = Verdict::NotComparable;
  report.kernels[2].nans = report.kernels[5].nans = 1;
  Graph unfused = stage.graph();
  unfused.set_groups({});
  const BoxTree before(std::make_shared<const ModelInfo>(tree->model()),
                       std::make_shared<const StageIndex>("imported", unfused));
  for (const BoxTree* shown : {tree.get(), &before}) {
    const Marks marks(*shown, {}, ColourBy::Error, nullptr, &report);
    std::vector<std::string> badges;
    for (ItemId id = 1; id < shown->items().size(); ++id) {
      const Item& item = (*shown)[id];
      if (item.parent == kRootItem || item.kind() == ItemKind::Call)
        badges.push_back(badge_text(marks.items[id].comparison));
      if (item.kind() == ItemKind::Node) {
        EXPECT_EQ(comparison_of(report, *item.entry), marks.items[id].comparison);
      }
    }
    EXPECT_EQ(join(badges, "|"),
              "|error 2e-07|diverges by 0.031|diverges by 0.031|not comparable|NaN, as in LibTorch|");
    EXPECT_EQ(marks.legend.size(), 4U);
  }
}

TEST_F(GraphLogic, TheScaleOfClosedLayersEndsNoLowerThanThatOfOps) {
  const Scene scene = scene_of(tree, {});
  Marks marks(*tree, {}, ColourBy::Time, nullptr);
  marks.slowest_op = 2;
  EXPECT_EQ(slowest_in(scene, marks).box, 0);
  const auto is_closed_layer = [&](const PlacedItem& placed) {
    return (*tree)[placed.id].is_box() && !(*tree)[placed.id].lists_ops();
  };
  const auto layer = std::ranges::find_if(scene.items, is_closed_layer);
  ASSERT_NE(layer, scene.items.end());
  marks.items[layer->id].milliseconds = 0.5;
  EXPECT_EQ(slowest_in(scene, marks).box, 2);
  marks.items[layer->id].milliseconds = 7;
  EXPECT_EQ(slowest_in(scene, marks).box, 7);
  EXPECT_EQ(slowest_in(scene, marks).op, 2);
}

TEST_F(GraphLogic, OpenBoxesComeBackByName) {
  EXPECT_EQ(names_of(*tree, open_to_depth(*tree, 1)), std::vector<std::string>{"blocks"});
  const std::vector<std::string> names{"blocks", "blocks.1"};
  EXPECT_EQ(names_of(*tree, boxes_named(*tree, {"blocks.1", "gone", "blocks"})), names);
  EXPECT_TRUE(open_to_depth(*tree, 0).empty());
}

TEST_F(GraphLogic, TheKeysReachEveryItem) {
  // The kernels stay closed, so the keys must reach the ops that they list.
  const Scene scene = scene_of(tree, opened_further(*tree, {}));
  const auto stops = std::ranges::count_if(
      scene.items, [&](const PlacedItem& item) { return !(*tree)[item.id].is_outline(); });
  for (const auto& [start, step] : {std::pair{Step::First, Step::Next}, {Step::Last, Step::Previous}}) {
    std::set<ItemId> reached;
    for (const PlacedItem* item = step_from(scene, scene.items.front(), start); item != nullptr;
         item = step_from(scene, *item, step))
      ASSERT_TRUE(reached.insert(item->id).second);
    EXPECT_EQ(std::ssize(reached), stops);
  }
}

TEST(Repeats, AreSiblingsOfOneStructure) {
  ModelMaker maker;
  Value y = maker.input("x");
  for (const std::string list : {"even", "mixed"}) {
    for (int block = 0; block < 11; ++block) {
      maker.enter(cat(list, '.', block));
      y = maker.layer(cat(list, '.', block, ".act"), list == "mixed" && block == 0 ? "exp" : "tanh", {y});
      maker.leave();
    }
  }
  const Repeats repeats(maker.info.origins);
  const auto mark = [&](const char* path) { return repeats.mark(*maker.info.origins.find_scope(path)); };
  EXPECT_EQ(mark("even"), "×11");
  EXPECT_EQ(mark("even.0"), "");
  EXPECT_EQ(repeats.explanation(*maker.info.origins.find_scope("even.10")), "Block 11 of 11 that are alike.");
  EXPECT_EQ(mark("even.3.act"), "");
  EXPECT_EQ(mark("mixed"), "");
  EXPECT_EQ(mark("mixed.1"), "");
  const auto scope = [&](const char* path) { return *maker.info.origins.find_scope(path); };
  EXPECT_TRUE(repeats.are_alike(scope("mixed.1"), scope("mixed.10")));
  EXPECT_FALSE(repeats.are_alike(scope("mixed.0"), scope("mixed.1")));
  EXPECT_FALSE(repeats.are_alike(scope("even.1"), scope("mixed.1")));
}

TEST(Nesting, GivesEachTurnOfAnUnrolledLoopItsOwnBox) {
  ModelMaker maker;
  Value y = maker.input("x");
  maker.enter("cell");
  const SpanId first = maker.span("aten::tanh");
  const SpanId second = maker.span("aten::exp");
  maker.leave();
  const SpanId between = maker.span("aten::neg");
  for (int turn = 0; turn < 2; ++turn) {
    for (const auto& [span, op] : {std::pair{first, "tanh"}, {second, "exp"}, {between, "neg"}}) {
      maker.builder.stamp({{span}, VirtualDevice::host()});
      y = maker.builder.op(op, {y});
    }
  }
  EXPECT_EQ(outline_of(*maker.finish({y})),
            "x cell, turn 1[tanh exp] neg cell, turn 2[tanh exp] neg output 0");
}

TEST(Regions, OfLibTorchHoldNeighboursAndNoPathLeavesOneAndReturns) {
  std::mt19937 chance(5);
  for (int round = 0; round < 50; ++round) {
    ModelMaker maker;
    std::vector<Value> values{maker.input("x")};
    for (int op = 0; op < 20; ++op)
      values.push_back(maker.op("add", {values[chance() % values.size()], values[chance() % values.size()]}));
    const Graph native = maker.builder.finish({values.back()});
    Graph graph;
    for (const NodePtr& original : native.nodes()) {
      Node node = *original;
      if (is_op(node) && (round == 0 || chance() % 3 > 0)) node.backend = kLibTorch;
      graph.add(std::make_shared<const Node>(node));
    }
    const StageIndex stage("final", graph);
    const Regions regions = offloaded_regions(stage);
    // The regions that some way to a node has left.
    std::vector<std::set<uint32_t>> left(regions.size());
    for (const StageIndex::Entry& entry : stage.entries()) {
      const uint32_t here = stage.position(entry);
      ASSERT_EQ(regions[here].has_value(), entry.node->backend == kLibTorch);
      for (const uint32_t producer : stage.producers(entry)) {
        left[here].insert(left[producer].begin(), left[producer].end());
        if (regions[producer] && regions[producer] != regions[here]) left[here].insert(*regions[producer]);
        // With every op in LibTorch there is nothing to leave.
        EXPECT_TRUE(round > 0 || left[here].empty());
      }
      EXPECT_FALSE(regions[here] && left[here].contains(*regions[here]));
    }
  }
}

}  // namespace
}  // namespace spanlight::ui
