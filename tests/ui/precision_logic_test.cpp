// Precision as a rule, a colouring, a badge, a fact and a field of the search.
#include <gtest/gtest.h>

#include "core/ir/tensor.h"
#include "core/support/error.h"
#include "core/support/text.h"
#include "tests/ui/test_model.h"
#include "ui/logic/charts/run_differences.h"
#include "ui/logic/details.h"
#include "ui/logic/graph/card.h"
#include "ui/logic/graph/marks.h"
#include "ui/logic/precisions.h"
#include "ui/logic/rules.h"
#include "ui/logic/search.h"

namespace spanlight::ui {
namespace {

ModelOptions with_rules(const std::vector<std::string>& texts) {
  ModelOptions options;
  for (const std::string& text : texts) add_typed_rule(options, text, usual_backends());
  return options;
}

TEST(PrecisionRules, AreTypedInAnySpellingWithTheWholeModelsFirst) {
  const ModelOptions options = with_rules({"head = BF16", "int8", "head=dnnl"});
  EXPECT_EQ(join(spellings(options.precisions), " "), "int8 head=bfloat16");
  EXPECT_TRUE(with_rules({"int8", "saved"}).precisions.empty());
  EXPECT_THROW(with_rules({"head=int3"}), Error);
  EXPECT_EQ(join(differences(with_rules({"int8", "head=dnnl"}), options), "|"), "+ precision head=bfloat16");
  EXPECT_EQ(join(changed_globs(with_rules({"int8", "head=dnnl"}), options), "|"), "head");
}

TEST(PrecisionRules, AreAllOfferedWithARemark) {
  const std::vector<RuleChoice> choices = rule_kinds().back().choices({}, {});
  ASSERT_EQ(choices.size(), kPrecisions.size());
  for (size_t index = 0; index < choices.size(); ++index) {
    EXPECT_EQ(choices[index].value, to_string(kPrecisions.at(index)));
    EXPECT_NE(choices[index].remark, "");
  }
}

TEST(PrecisionRules, TurnTheColouringOnlyWhereItHidesTheChange) {
  using enum ColourBy;
  const ModelOptions narrow = with_rules({"int8"});
  const ModelOptions both = with_rules({"int8", "cuda:0"});
  EXPECT_EQ(colouring_after({}, narrow, OpClass), Precision);
  EXPECT_EQ(colouring_after({}, narrow, Device), Precision);
  EXPECT_EQ(colouring_after(narrow, both, Precision), Placement);
  EXPECT_EQ(colouring_after(narrow, both, Device), Device);
  EXPECT_EQ(colouring_after({}, both, Precision), Precision);
  EXPECT_EQ(colouring_after(both, both, Time), Time);
}

/// `body` holds a product in float32, and `body.narrow` one in bfloat16 between two casts. `grid` quantizes
/// and dequantizes, and `head` multiplies by packed weights.
std::shared_ptr<const BoxTree> mixed_model() {
  ModelMaker maker;
  Builder& build = maker.builder;
  const Value x = maker.input("x");
  maker.enter("body");
  Value y = maker.layer("body.wide", "matmul", {x, x});
  maker.enter("body.narrow");
  maker.span("aten::matmul");
  y = build.cast(y, DType::BFloat16);
  y = build.cast(build.op("matmul", {y, y}), DType::Float32);
  maker.leave();
  maker.leave();
  maker.enter("grid");
  maker.span("aten::fake_quantize");
  const Value scale = build.literal(0.5, DType::Float32);
  y = build.op("quantize", {y, scale, build.literal(3, DType::Int32)},
               {{"dtype", DType::UInt8}, {"min", 0}, {"max", 255}});
  y = build.op("dequantize", {y, scale});
  maker.leave();
  maker.enter("head");
  maker.span("aten::linear");
  const auto row = [&](const std::string& name, DType dtype) {
    return build.weight(name, std::make_shared<StoredTensor>(StoredTensor{name, {dtype, {1, 4}}}));
  };
  y = build.op("packed_matmul", {y, row("words", DType::Int32), row("steps", DType::Float32)}, {{"bits", 8}});
  return maker.finish({y});
}

class Precisions : public testing::Test {
 protected:
  const StageIndex::Entry& op(const std::string& query) const {
    return *search(origins, &stage, query).at(0).entry;
  }
  Card card(const std::string& query) const { return card_of(*tree, tree->find(op(query)).value(), {}); }
  const Tally& layer(const std::string& path) const {
    return statistics.by_scope[origins.find_scope(path).value().value];
  }
  std::string fact(const Selection& selection, const std::string& label) const {
    for (const Section& section : describe({tree->model(), statistics, &stage}, selection).sections) {
      const auto found = std::ranges::find(section.facts, label, &Fact::label);
      if (found != section.facts.end()) return found->text;
    }
    return {};
  }

  std::shared_ptr<const BoxTree> tree = mixed_model();
  const Origins& origins = tree->model().origins;
  const StageIndex& stage = tree->stage();
  Statistics statistics{origins, &stage};
};

TEST_F(Precisions, ALayerHasThatOfItsProducts) {
  EXPECT_EQ(precision_text(layer("body.narrow")), "bfloat16");
  EXPECT_EQ(precision_text(layer("grid")), "");
  EXPECT_EQ(precision_text(layer("body")), "mixed");
  EXPECT_EQ(fact(Selection::of(*origins.find_scope("body")), "Precision"), "bfloat16 50.0%, float32 50.0%");
}

TEST_F(Precisions, ACardSaysAnyButFloat32AndAConversionItsEnds) {
  EXPECT_EQ(card("scope:wide op:matmul").precision, "");
  EXPECT_EQ(card("scope:narrow op:matmul").precision, "bfloat16");
  EXPECT_EQ(card("op:packed_matmul").precision, "w8");
  EXPECT_EQ(card("op:packed_matmul").chips.back().text, "scale 1×4");
  EXPECT_EQ(card("op:cast").note, "float32 → bfloat16");
  const Card quantize = card("op:quantize");
  EXPECT_EQ(cat(quantize.note, '|', quantize.precision, '|', quantize.chips.at(0).text, '|',
                quantize.chips.at(1).text),
            "float32 → uint8||scale 0.5|zero 3");
  EXPECT_EQ(fact(Selection::of(stage, *op("op:dequantize").node), "Converts"), "uint8 → float32");
}

TEST_F(Precisions, ABoxIsColouredByItsArithmetic) {
  const Marks marks(*tree, {}, ColourBy::Precision, nullptr);
  const std::map<std::string, Hue> legend{
      {"bfloat16", Hue::Purple}, {"conversion", Hue::Yellow}, {"float32", Hue::Blue}, {"w8", Hue::Sky}};
  EXPECT_EQ(marks.legend, legend);
  const ItemMarks& narrow = marks.items[(*tree)[tree->find(op("op:cast")).value()].parent];
  EXPECT_GT(narrow.hues.at(static_cast<size_t>(Hue::Purple)),
            narrow.hues.at(static_cast<size_t>(Hue::Yellow)));
}

TEST_F(Precisions, AreAFieldOfTheSearch) {
  EXPECT_EQ(op("precision:w?").node->label(), "packed_matmul");
  EXPECT_EQ(search(origins, &stage, "precision:bfloat16").size(), 3U);
  EXPECT_EQ(search(origins, &stage, "int8").size(), 2U);
}

}  // namespace
}  // namespace spanlight::ui
