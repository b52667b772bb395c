// What makes the graph read like a figure: stacks, lists, marks, tags, and cards that say only what differs.
#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>

#include "core/support/text.h"
#include "tests/ui/test_model.h"
#include "ui/logic/graph/defaults.h"
#include "ui/logic/graph/marks.h"
#include "ui/logic/graph/opening.h"
#include "ui/logic/graph/stepping.h"

namespace spanlight::ui {
namespace {

/// Each of `layers.N` adds `past.N` and one shared `neg(mask)` to its operand, and gives the sum as an
/// output.
std::shared_ptr<const BoxTree> decoder_of(int layers) {
  ModelMaker maker;
  Value y = maker.input("x");
  const Value mask = maker.input("mask");
  std::vector<Value> pasts;
  pasts.reserve(layers);
  for (int layer = 0; layer < layers; ++layer) pasts.push_back(maker.input(cat("past.", layer)));
  std::optional<Value> bias;
  std::vector<Value> outputs;
  for (int layer = 0; layer < layers; ++layer) {
    maker.enter(cat("layers.", layer));
    if (bias) {
      maker.builder.add_spans(bias->node, {maker.span("aten::neg")});
    } else {
      bias = maker.op("neg", {mask});
    }
    outputs.push_back(maker.op("add", {y, pasts[layer]}));
    maker.info.outputs.push_back({cat("present.", layer)});
    y = maker.op("mul", {outputs.back(), *bias});
    maker.leave();
  }
  outputs.push_back(y);
  maker.info.outputs.push_back({"y"});
  return maker.finish(outputs);
}

const PlacedItem& titled(const Scene& scene, const std::string& title) {
  for (const PlacedItem& item : scene.items) {
    if (card_of(*scene.tree, item.id, {}).title == title) return item;
  }
  throw std::runtime_error("The scene has no " + title);
}

Card card_titled(const Scene& scene, const std::string& title) {
  return card_of(*scene.tree, titled(scene, title).id, {});
}

std::string tags_beside(const Scene& scene, const Rect& card) {
  std::vector<std::string> names;
  for (const Annex& annex : scene.annexes) {
    if (annex.kind != Annex::Kind::Label && annex.rect.top >= card.top && annex.rect.bottom <= card.bottom)
      names.push_back(annex.kind == Annex::Kind::ReadTag ? annex.text + '>' : '>' + annex.text);
  }
  return join(names, " ");
}

TEST(Scene, ADecoderIsAFewCardsWithAWireForEachList) {
  const auto tree = decoder_of(30);
  const Scene scene = scene_of(tree, initially_open(*tree));
  EXPECT_EQ(scene.items.size(), 7U);
  for (const char* title : {"past.*", "layers", "present.*"})
    EXPECT_EQ(card_titled(scene, title).repeats, "×30");
  EXPECT_EQ(scene.wires.size(), 6U);
  EXPECT_EQ(std::ranges::count(scene.wires, true, &PlacedWire::is_bundle), 2);
  EXPECT_EQ(std::ranges::count(scene.wires, "30 of 4×4", &PlacedWire::label), 2);
  EXPECT_EQ(body_of(scene).top, titled(scene, "layers").rect.top);
}

TEST(Scene, AnOpenStackHasTagsAndNoWirePassesABlock) {
  const auto tree = decoder_of(30);
  const Scene scene = scene_of(tree, boxes_named(*tree, {"layers"}));
  EXPECT_EQ(tags_beside(scene, titled(scene, "0").rect), "past.0> neg(mask)> >present.0");
  EXPECT_EQ(tags_beside(scene, titled(scene, "17").rect), "past.17> neg(mask)> >present.17");
  for (const PlacedWire& wire : scene.wires)
    EXPECT_LT(wire.bounds.height(), titled(scene, "0").rect.height() * 2);
  EXPECT_EQ(titled(scene, "29").rect.left, titled(scene, "0").rect.left);
  EXPECT_GT(titled(scene, "present.*").rect.top, titled(scene, "29").rect.top);
  const Annex& tag = *std::ranges::find(scene.annexes, "past.17", &Annex::text);
  EXPECT_EQ(scene.tag_at({tag.rect.left + 2, tag.rect.top + 2}), &tag);
  EXPECT_EQ(other_end_of(scene, tag).top, titled(scene, "past.*").rect.top);
}

TEST(Scene, ASharedOpLiesOutsideTheBlocksAndCountsForEach) {
  const auto tree = decoder_of(3);
  const Origins& origins = tree->model().origins;
  const Scene scene = scene_of(tree, boxes_named(*tree, {"layers"}));
  const PlacedItem& shared = titled(scene, "neg");
  EXPECT_EQ((*tree)[shared.id].parent, kRootItem);
  EXPECT_EQ(card_titled(scene, "neg").caption, "shared by layers.*");
  const Statistics statistics(origins, &tree->stage());
  for (const auto& [title, path] : {std::pair{"0", "layers.0"}, {"2", "layers.2"}, {"layers", "layers"}}) {
    const int64_t ops = statistics.by_scope[origins.find_scope(path)->value].ops;
    EXPECT_TRUE(card_titled(scene, title).caption.starts_with(cat(ops, " ops"))) << title;
  }
  const Selection first = Selection::of(*origins.find_scope("layers.0"));
  const OpenBoxes revealed = boxes_revealing(*tree, items_to_reveal(*tree, first, Coverage(origins, first)));
  EXPECT_EQ(names_of(*tree, revealed), (std::vector<std::string>{"layers", "layers.0"}));
}

TEST(Scene, ASharedOpStaysInTheBlockThatMakesItsOperand) {
  ModelMaker maker;
  maker.enter("layers.0");
  const Value bias = maker.op("neg", {maker.op("tanh", {maker.input("x")})});
  maker.leave();
  maker.enter("layers.1");
  maker.builder.add_spans(bias.node, {maker.span("aten::neg")});
  const auto tree = maker.finish({maker.op("exp", {bias})});
  EXPECT_EQ(card_of(*tree, (*tree)[*tree->find(bias.node)].parent, {}).title, "0");
}

TEST(Scene, ARunAmongOtherBlocksGetsAStackThatEarlierWorkspacesOpen) {
  ModelMaker maker;
  Value y = maker.input("x");
  for (int block = 0; block < 12; ++block) {
    maker.enter(cat("layer.", block));
    y = maker.op("exp", {maker.op(block == 0 ? "sin" : "tanh", {y})});
    maker.leave();
  }
  const auto tree = maker.finish({y});
  const Scene scene = scene_of(tree, initially_open(*tree));
  EXPECT_EQ(card_titled(scene, "0").repeats, "");
  EXPECT_EQ(card_titled(scene, "1–11").repeats, "×11");
  EXPECT_FALSE(titled(scene, "1–11").is_open);
  EXPECT_EQ(selection_of(*tree, titled(scene, "1–11").id).calls.size(), 11U);

  OpenBoxes open = boxes_named(*tree, {"layer", "layer.4"});
  EXPECT_TRUE(titled(scene_of(tree, open), "4").is_open);
  open.erase((*tree)[titled(scene, "1–11").id].key);
  EXPECT_EQ(names_of(*tree, open), std::vector<std::string>{"layer"});
}

TEST(Scene, AValueThatGoesFarHasTagsAndAResidualOneAWire) {
  for (const int between : {6, 14}) {
    ModelMaker maker;
    const Value skip = maker.layer("down.conv", "matmul", {maker.input("x"), maker.weight("down.conv", "w")});
    Value y = skip;
    for (int op = 0; op < between; ++op) y = maker.op("tanh", {y});
    const Scene scene = scene_of(maker.finish({maker.op("add", {y, skip})}), {});
    EXPECT_EQ(tags_beside(scene, titled(scene, "add").rect), between == 6 ? "" : "down.conv>");
    EXPECT_EQ(tags_beside(scene, titled(scene, "down.conv").rect), between == 6 ? "" : ">down.conv");
  }
}

TEST(Scene, AValueThatManyRowsReadHasAWireOnlyToTheNext) {
  ModelMaker maker;
  const Value first = maker.layer("first", "tanh", {maker.input("x")});
  Value y = maker.op("exp", {first});
  for (const char* op : {"add", "mul", "sub"}) y = maker.op(op, {y, first});
  const Scene scene = scene_of(maker.finish({y}), {});
  EXPECT_EQ(tags_beside(scene, titled(scene, "exp").rect), "");
  for (const char* op : {"add", "sub"}) EXPECT_EQ(tags_beside(scene, titled(scene, op).rect), "tanh(x)>");
}

TEST(Scene, ViewsAreMarksInOneRowUnlessTheyCopy) {
  ModelMaker maker;
  const auto transposed = [&](Value value) {
    maker.span("aten::transpose");
    return maker.builder.op("transpose", {value}, {{"order", std::vector<int64_t>{1, 0}}});
  };
  const Value active = maker.op("tanh", {transposed(transposed(maker.input("x")))});
  const Value copied = transposed(active);
  const auto tree = maker.finish({copied}, {{"tanh", {active.node}}, {"copy", {copied.node}}});
  EXPECT_EQ(outline_of(*tree), "x <transpose transpose> tanh transpose output 0");
  const Scene scene = scene_of(tree, {});
  const PlacedItem& second = scene.items.at(3);
  ASSERT_TRUE(second.is_listed);
  EXPECT_EQ(second.rect.top, scene.items.at(2).rect.top);
  EXPECT_EQ(scene.item_at({second.rect.left + 4, second.rect.top + 4}), &second);
  EXPECT_LT(second.rect.width() * second.rect.height() * 10,
            titled(scene, "tanh").rect.width() * titled(scene, "tanh").rect.height());
}

TEST(Scene, AClosedKernelListsItsOpsAndMarksThoseOfALayer) {
  const auto tree = residual_model();
  const Origins& origins = tree->model().origins;
  const Scene scene = scene_of(tree, boxes_named(*tree, {"blocks", "blocks.0"}));
  const PlacedItem& kernel = titled(scene, "fc");
  ASSERT_EQ((*tree)[kernel.id].kind(), ItemKind::Kernel);
  const Marks marks(*tree, Selection::of(*origins.find_scope("blocks.0.act")), ColourBy::OpClass, nullptr);
  std::vector<std::string> listed;
  for (const ListedOp& op : card_of(*tree, kernel.id, {}).ops) {
    const Rect& rect = scene.showing(op.id)->rect;
    EXPECT_TRUE(kernel.rect.contains({rect.right, rect.bottom}));
    EXPECT_EQ(scene.item_at({rect.left + 1, rect.top + 1})->id, op.id);
    listed.push_back(marks.highlighted[op.id] > 0 ? cat('[', op.text, ']') : op.text);
  }
  EXPECT_EQ(join(listed, " "), "matmul [tanh] add");
  const OpenBoxes layers = opened_further(*tree, {});
  EXPECT_FALSE(tree->is_open(kernel.id, layers));
  EXPECT_TRUE(tree->is_open(kernel.id, opened_further(*tree, layers)));
}

TEST(Scene, AWholeKernelsTimeIsMeasuredAndItsOpsHaveShares) {
  const auto tree = residual_model();
  const Timings timings(tree->model().origins, profile_of(tree->stage()));
  const Marks marks(*tree, {}, ColourBy::Time, &timings);
  const Scene scene = scene_of(tree, opened_further(*tree, {}));
  for (const char* title : {"fc", "0", "head"})
    EXPECT_FALSE(marks.items[titled(scene, title).id].is_estimate) << title;
  EXPECT_TRUE(marks.items[titled(scene, "add").id].is_estimate);
}

TEST(Scene, OnlyWhatDiffersFromTheDefaultIsSaid) {
  const Tally host{.places = {{"cpu:0", kNative}}, .products = {{"float32", 1}}};
  const Tally gpu{.places = {{"cuda:0", kNative}}, .products = {{"bfloat16", 9}}};
  const Tally library{.places = {{"cpu:0", Backend("dnnl")}}};
  Tally all = host;
  all.add(gpu);
  all.add(library);
  const Defaults mixed({&host, &gpu, &library});
  EXPECT_EQ(mixed.placement_of(host), "");
  EXPECT_EQ(mixed.placement_of(gpu), "cuda:0");
  EXPECT_EQ(mixed.placement_of(library), "dnnl");
  EXPECT_EQ(mixed.placement_of(all), "cpu:0 + cuda:0 · native + dnnl");
  EXPECT_TRUE(mixed.is_said("bfloat16"));
  EXPECT_EQ(mixed.unusual_text(), "");
  const Defaults mostly_gpu({&host, &gpu, &gpu, &gpu});
  EXPECT_EQ(mostly_gpu.placement_of(gpu), "");
  EXPECT_EQ(mostly_gpu.placement_of(host), "cpu:0");
  EXPECT_FALSE(mostly_gpu.is_said("bfloat16"));
  EXPECT_TRUE(mostly_gpu.is_said("float32"));
  EXPECT_EQ(mostly_gpu.unusual_text(), "cuda:0 · products in bfloat16");
  EXPECT_EQ(Defaults({&host, &library, &library}).placement_of(host), "native");
}

}  // namespace
}  // namespace spanlight::ui
