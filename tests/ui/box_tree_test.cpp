#include "ui/logic/graph/box_tree.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "core/support/text.h"
#include "tests/ui/test_model.h"
#include "ui/logic/graph/card.h"
#include "ui/logic/graph/marks.h"
#include "ui/logic/graph/opening.h"
#include "ui/logic/graph/scene.h"

namespace spanlight::ui {
namespace {

ItemId item_titled(const BoxTree& tree, const std::string& title) {
  for (ItemId id = 1; id < tree.items().size(); ++id) {
    if (card_of(tree, id, {}).title == title) return id;
  }
  ADD_FAILURE() << "No item is called " << title;
  return kRootItem;
}

OpenBoxes everything(const BoxTree& tree) {
  OpenBoxes open;
  for (const Item& item : tree.items()) open.insert(item.key);
  return open;
}

std::string highlighted(const BoxTree& tree, const Selection& selection) {
  const Marks marks(tree, selection, ColourBy::OpClass, nullptr);
  std::vector<std::string> ops;
  for (ItemId id = 0; id < tree.items().size(); ++id) {
    if (!tree[id].is_box() && marks.highlighted[id] > 0) ops.push_back(tree[id].entry->node->label());
  }
  return join(ops, " ");
}

TEST(BoxTree, NestsCallsAndOutlinesKernels) {
  EXPECT_EQ(outline_of(*residual_model()),
            "x stem, norm:matmul blocks[0[{fc:matmul act #1:tanh add} act #2:tanh] "
            "1[{fc:matmul act #1:tanh add} act #2:tanh]] head:matmul output 0");
}

TEST(BoxTree, GivesNoBoxToAContainerWhoseChildrenAreInterleaved) {
  ModelMaker maker;
  Value y = maker.input("x");
  for (const char* path : {"convs.0", "norms.0", "convs.1", "norms.1", "tail.0", "tail.1"}) {
    y = maker.layer(path, "tanh", {y});
  }
  EXPECT_EQ(outline_of(*maker.finish({y})),
            "x convs.0:tanh norms.0:tanh convs.1:tanh norms.1:tanh tail[0:tanh 1:tanh] output 0");
}

TEST(BoxTree, GivesEachCallOfAModuleItsOwnBox) {
  ModelMaker maker;
  Value y = maker.input("x");
  for (int call = 0; call < 2; ++call) {
    maker.enter("shared");
    y = maker.op("exp", {maker.op("tanh", {y})});
    maker.leave();
  }
  EXPECT_EQ(outline_of(*maker.finish({y})), "x shared #1[tanh exp] shared #2[tanh exp] output 0");
}

TEST(BoxTree, KeepsConstantsInsideTheirReaders) {
  const auto tree = residual_model();
  const Card card = card_of(*tree, item_titled(*tree, "stem, norm"), {});
  ASSERT_EQ(card.chips.size(), 1U);
  EXPECT_EQ(card.chips.front().text, "weight 4×4");
  EXPECT_FALSE(tree->find(card.chips.front().node->id));
}

TEST(BoxTree, RoutesAValueThroughOnePortHoweverManyReadIt) {
  const auto tree = residual_model();
  const Wiring wiring(*tree, everything(*tree));
  const ItemId block = item_titled(*tree, "0");
  const ItemId kernel = (*tree)[block].children.front();
  const auto enters = [](const Flow& flow) { return !flow.source; };
  ASSERT_EQ(std::ranges::count_if(wiring.flows(block), enters), 1);
  EXPECT_EQ(std::ranges::find_if(wiring.flows(block), enters)->targets, std::vector{kernel});
  EXPECT_EQ(std::ranges::find_if(wiring.flows(kernel), enters)->targets.size(), 2U);
  EXPECT_EQ(std::ranges::count(wiring.flows(block), true, &Flow::leaves), 1);
}

TEST(BoxTree, DrawsBothEdgesOfAnOpThatReadsOneValueTwice) {
  ModelMaker maker;
  const Value x = maker.input("x");
  const Scene scene = scene_of(maker.finish({maker.op("add", {x, x})}), {});
  ASSERT_EQ(scene.wires.front().arrows.size(), 2U);
  EXPECT_NE(scene.wires.front().arrows[0].x, scene.wires.front().arrows[1].x);
}

TEST(BoxTree, NestsTheRegionsOfControlFlow) {
  ModelMaker maker;
  const Value x = maker.input("x");
  maker.span("higher_order::cond");
  Node branch{.inputs = {maker.builder.literal(true, DType::Bool), x}, .results = {{maker.builder.type(x)}}};
  for (const char* name : {"tanh", "exp"}) {
    Builder region(maker.ids);
    region.stamp(maker.builder.stamp());
    const Value result = region.op(name, {region.input("operand", maker.builder.type(x))});
    branch.regions.push_back(std::make_shared<const Graph>(region.finish({result})));
  }
  const auto tree = maker.finish({maker.builder.add("if", branch).value()});
  EXPECT_EQ(outline_of(*tree), "x if[then[operand tanh] else[operand exp] if] output 0");
  const Wiring wiring(*tree, everything(*tree));
  const std::vector<Flow>& flows = wiring.flows(item_titled(*tree, "if"));
  EXPECT_EQ(std::ranges::find(flows, std::vector{x}, &Flow::values)->targets.size(), 2U);
}

TEST(BoxTree, PutsACopyBetweenTheBoxesThatItJoins) {
  ModelMaker maker;
  Value y = maker.input("x");
  for (const char* path : {"here", "there"}) {
    maker.enter(path);
    y = maker.op("exp", {maker.op("tanh", {maker.op("device_copy", {y})})});
    maker.leave();
  }
  EXPECT_EQ(outline_of(*maker.finish({y})),
            "x here:device_copy here[tanh exp] there:device_copy there[tanh exp] output 0");
}

TEST(BoxTree, OutlinesAnOffloadedRegionInEachBoxThatItTouches) {
  const auto native = residual_model();
  const Origins& origins = native->model().origins;
  Graph graph;
  for (const NodePtr& original : native->stage().graph().nodes()) {
    Node node = *original;
    const std::string& path = origins.scope_path(node.home());
    if (is_op(node) && (path.starts_with("blocks.0") || path == "blocks.1.fc")) {
      node.backend = Backend("dnnl");
      node.offload = Offload{.region = 3};
    }
    graph.add(std::make_shared<const Node>(node));
  }
  const BoxTree tree(std::make_shared<const ModelInfo>(native->model()),
                     std::make_shared<const StageIndex>("final", graph));
  EXPECT_EQ(outline_of(tree, item_titled(tree, "blocks")),
            "dnnl region 3[0[fc:matmul act #1:tanh add act #2:tanh]] 1[dnnl region 3[fc:matmul] act #1:tanh "
            "add act #2:tanh]");
  EXPECT_EQ(card_of(tree, item_titled(tree, "1"), {}).placement, "native + dnnl");
}

TEST(Highlight, CoversExactlyTheOpsWithASpanInTheSelection) {
  const auto tree = residual_model();
  const Origins& origins = tree->model().origins;
  const auto scope = [&](const char* path) { return *origins.find_scope(path); };
  EXPECT_EQ(highlighted(*tree, Selection::of(scope("blocks.1"))), "matmul tanh add tanh");
  EXPECT_EQ(highlighted(*tree, Selection::of(scope("norm"))), "matmul");
  EXPECT_EQ(highlighted(*tree, Selection::of(scope("blocks.0.act"))), "tanh tanh");
  EXPECT_EQ(highlighted(*tree, Selection::of(origins[scope("blocks.0.act")].calls[1])), "tanh");
  EXPECT_EQ(highlighted(*tree, {}), "");
}

TEST(Opening, OpensTheBoxThatHoldsMostOfALargeModelAndNoMore) {
  ModelMaker maker;
  Value y = maker.input("x");
  maker.enter("body");
  for (int layer = 0; layer < 30; ++layer) {
    maker.enter(cat("body.layers.", layer));
    // Blocks that were all alike would be one card.
    y = maker.op("exp", {maker.op(layer % 2 == 0 ? "sin" : "tanh", {y})});
    maker.leave();
  }
  const auto tree = maker.finish({y});
  EXPECT_EQ(initially_open(*tree), OpenBoxes{(*tree)[item_titled(*tree, "body")].key});
  EXPECT_EQ(card_of(*tree, item_titled(*tree, "layers.29"), {}).caption, "2 ops · 32 FLOP");
}

TEST(Opening, LeavesATangleOfOpsClosedBesideOtherLayers) {
  ModelMaker maker;
  Value y = maker.input("x");
  for (const char* path : {"a", "b", "c"}) y = maker.layer(path, "tanh", {y});
  maker.enter("tangle");
  for (int op = 0; op < 40; ++op) y = maker.op("exp", {y});
  EXPECT_TRUE(initially_open(*maker.finish({y})).empty());
}

TEST(Opening, RevealsTheOpThatALayerWasFoldedInto) {
  const auto tree = residual_model();
  const Origins& origins = tree->model().origins;
  const auto reveal = [&](const char* path) {
    const Selection selection = Selection::of(*origins.find_scope(path));
    return items_to_reveal(*tree, selection, Coverage(origins, selection));
  };
  EXPECT_EQ(reveal("norm"), std::vector{item_titled(*tree, "stem, norm")});
  const OpenBoxes expected{(*tree)[item_titled(*tree, "blocks")].key, (*tree)[item_titled(*tree, "1")].key};
  EXPECT_EQ(boxes_revealing(*tree, reveal("blocks.1.fc")), expected);
}

TEST(Scene, KeepsEachItemInsideItsBoxAndBelowItsHeader) {
  const auto tree = residual_model();
  const Scene scene = scene_of(tree, everything(*tree));
  ASSERT_EQ(scene.items.size(), tree->items().size() - 1);
  for (const PlacedItem& item : scene.items) {
    const PlacedItem* box = scene.showing((*tree)[item.id].parent);
    if (box == nullptr) continue;
    EXPECT_GT(item.rect.left, box->rect.left);
    EXPECT_LT(item.rect.right, box->rect.right);
    EXPECT_GT(item.rect.top, box->rect.top + ((*tree)[box->id].can_close() ? kHeaderHeight : 0));
    EXPECT_LT(item.rect.bottom, box->rect.bottom);
  }
}

TEST(Scene, ShowsAHiddenOpAsItsClosedBox) {
  const auto tree = residual_model();
  const Scene scene = scene_of(tree, {});
  const PlacedItem* box = scene.showing(item_titled(*tree, "add"));
  EXPECT_EQ(box->id, item_titled(*tree, "blocks"));
  EXPECT_EQ(scene.item_at({box->rect.left + 1, box->rect.top + 1}), box);
}

}  // namespace
}  // namespace spanlight::ui
