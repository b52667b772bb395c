// What the imported IR looks like, and what the importer says where it cannot make it.
#include <gtest/gtest.h>

#include "core/support/text.h"
#include "tests/importer/sketch.h"

namespace spanlight {
namespace {

using test::Sketch;
using Sizes = std::vector<int64_t>;

SourceType floats(std::vector<SourceDim> shape) { return {DType::Float32, std::move(shape), {}}; }

class Converting : public testing::Test {
 protected:
  Conversion convert(Attribute::List results) { return sketch.convert(std::move(results), {{2, 3, 4}}); }
  std::string ops(Attribute::List results) { return Sketch::ops(convert(std::move(results)).graph); }
  std::string source_of(const Node& node) const { return sketch.model.info.origins[node.home()].source; }

  Sketch sketch;
  Operand x = sketch.input("x", {2, 3, 4});
};

TEST_F(Converting, LinearIsThreeNodesOfOneSpanBesideWeightsOfTheirOwn) {
  const Operand y = sketch.call("aten::linear", {{"input", x},
                                                 {"weight", sketch.weight("fc", "weight", {5, 4})},
                                                 {"bias", sketch.weight("fc", "bias", {5})}});
  const Graph graph = convert({y}).graph;
  std::vector<std::string> origins;
  for (const NodePtr& node : graph.nodes()) origins.push_back(cat(node->op_name(), " of ", source_of(*node)));
  EXPECT_EQ(join(origins, ", "),
            "input of x, constant of fc.weight, constant of fc.bias, transpose of aten::linear_3, matmul of "
            "aten::linear_3, add of aten::linear_3");
  EXPECT_EQ(graph.nodes().back()->results[0].equals, "aten::linear_3");
}

TEST_F(Converting, UnreadResultsMakeNoNodes) {
  const Operand normal = sketch.call("aten::native_layer_norm",
                                     {{"input", x}, {"normalized_shape", Sizes{4}}, {"eps", 1e-5}}, {}, 3);
  const Operand peak = sketch.call("aten::max", {{"self", normal}, {"dim", 1}}, {}, 2);
  EXPECT_EQ(ops({peak}), "constant constant layer_norm max");
}

TEST_F(Converting, OpsThatChangeNothingMakeNoNodes) {
  const Operand same = sketch.call("aten::contiguous", {{"self", x}});
  const Operand kept = sketch.call("aten::dropout", {{"input", same}, {"p", 0.5}, {"train", false}});
  EXPECT_EQ(ops({sketch.call("aten::view", {{"self", kept}, {"size", Sizes{2, -1, 4}}})}), "");
}

TEST_F(Converting, AnOpThatNothingReadsStaysForThePassesToRecord) {
  sketch.call("aten::tanh", {{"self", x}});
  EXPECT_EQ(ops({x}), "tanh");
}

TEST_F(Converting, ZerosAreAFillButAProductWithZeroIsNot) {
  const Operand zeros = sketch.call("aten::zeros_like", {{"self", x}});
  EXPECT_EQ(ops({zeros, sketch.call("aten::mul", {{"self", x}, {"other", 0}})}), "fill constant mul");
}

TEST_F(Converting, ArithmeticOnSizesMakesNoNodes) {
  const Operand size =
      sketch.call("prim::NumToTensor", {{"a", sketch.call("aten::size", {{"self", x}, {"dim", -1}})}});
  const Operand scaled = sketch.call("aten::mul", {{"self", size}, {"other", -7}});
  const Operand floored = sketch.call("aten::floor_divide", {{"self", scaled}, {"other", 5}});
  const Operand rows = sketch.call("operator::neg", {{"0", sketch.call("aten::Int", {{"a", floored}})}});
  const Graph graph =
      convert({sketch.call("aten::view", {{"self", x}, {"size", Attribute::List{rows, -1}}})}).graph;
  EXPECT_EQ(Sketch::ops(graph), "reshape");
  EXPECT_EQ(graph.type(graph.outputs()[0]).shape, (Shape{6, 4}));
}

TEST_F(Converting, AWriteThroughAViewReachesItsBaseAndItsSiblings) {
  const Operand row = sketch.call("aten::slice", {{"self", x}, {"dim", 1}, {"start", 1}});
  const Operand sibling = sketch.call("aten::transpose", {{"self", x}, {"dim0", 0}, {"dim1", 2}});
  sketch.call("aten::relu_", {{"self", row}});
  const Graph graph = convert({x, sibling}).graph;
  const Node& base = graph.producer(graph.outputs()[0]);
  const Node& seen_again = graph.producer(graph.outputs()[1]);
  EXPECT_TRUE(base.is("update_slice"));
  EXPECT_EQ(source_of(base), "aten::relu__3");
  EXPECT_EQ(seen_again.inputs, std::vector{base.value()});
  EXPECT_EQ(source_of(seen_again), "aten::transpose_2");
}

TEST_F(Converting, ReshapeCopiesWhereStridesCannotDescribeIt) {
  const Operand turned = sketch.call("aten::transpose", {{"self", x}, {"dim0", 0}, {"dim1", 1}});
  sketch.call("aten::relu_",
              {{"self", sketch.call("aten::reshape", {{"self", turned}, {"shape", Sizes{6, 4}}})}});
  const Graph copied = convert({x}).graph;
  EXPECT_TRUE(copied.producer(copied.outputs()[0]).is("input"));

  sketch.call("aten::relu_",
              {{"self", sketch.call("aten::reshape", {{"self", turned}, {"shape", Sizes{3, 2, 2, 2}}})}});
  const Graph shared = convert({x}).graph;
  EXPECT_TRUE(shared.producer(shared.outputs()[0]).is("transpose"));
}

TEST_F(Converting, ARegionHoldsItsOwnWeightsAndCapturesTheRest) {
  const Operand positive = sketch.call("aten::Bool", {{"a", sketch.call("aten::sum", {{"self", x}})}});
  const SourceBlock first = sketch.take_block(
      1, sketch.call("aten::mul", {{"self", x}, {"other", sketch.weight("gain", "weight", {4})}}));
  const Operand y = sketch.call("prim::If", {{"0", positive}});
  sketch.last().blocks = {first, sketch.take_block(0, x)};
  const Graph graph = convert({y}).graph;
  const Node& branch = graph.producer(graph.outputs()[0]);
  ASSERT_EQ(branch.regions.size(), 2);
  EXPECT_EQ(Sketch::ops(*branch.regions[0]), "constant mul");
  EXPECT_EQ(branch.inputs.size(), 2);
  EXPECT_EQ(branch.regions[1]->nodes().at(0)->spans, branch.spans);

  // Whether this also changes x depends on the branch.
  sketch.call("aten::relu_", {{"self", y}});
  EXPECT_TRUE(matches_glob("*depends on the path*", sketch.failure({x}, {{2, 3, 4}})));
}

TEST_F(Converting, AnUnknownOpIsOpaqueAndListedWithoutLoadingLibTorch) {
  const Operand y = sketch.call("aten::multi_margin_loss", {{"self", x}, {"target", x}}, floats({2}));
  const Conversion conversion =
      convert({sketch.call("aten::rand_like", {{"self", y}, {"device", "cuda:0"}}, floats({2}))});
  const Node& loss = *conversion.graph.nodes().at(1);
  const Node& noise = *conversion.graph.nodes().at(2);
  EXPECT_EQ(loss.label(), "aten::multi_margin_loss");
  EXPECT_EQ(loss.backend, kLibTorch);
  EXPECT_FALSE(loss.attributes.find("random"));
  EXPECT_TRUE(noise.attributes["random"].flag());
  EXPECT_EQ(noise.attributes[std::string("device")].text(), "cpu");
  ASSERT_EQ(conversion.problems.size(), 2);
  EXPECT_EQ(conversion.problems[0].message,
            "aten::multi_margin_loss runs through LibTorch: it has no converter.");
  EXPECT_EQ(conversion.problems[0].span, loss.home());
}

TEST_F(Converting, AnOpOfPythonAloneOpensAndSaysSo) {
  const Conversion conversion =
      convert({sketch.call("quantized_decomposed::embedding_byte", {{"weight", x}}, floats({2}))});
  EXPECT_EQ(conversion.problems.at(0).severity, Severity::Error);
  EXPECT_TRUE(matches_glob("*exists only in Python*", conversion.problems[0].message));
}

TEST_F(Converting, ATypeThatDiffersFromTheFilesGoesToLibTorchAndSaysSo) {
  const Conversion conversion = convert({sketch.call("aten::relu", {{"self", x}}, floats({24}))});
  EXPECT_EQ(Sketch::ops(conversion.graph), "aten::relu");
  EXPECT_TRUE(
      matches_glob("*gives f32[2,3,4] where the file records f32[24]*", conversion.problems.at(0).message));
}

TEST_F(Converting, AWrongCallIsAnErrorThatNamesTheLayer) {
  const Operand y = sketch.call("aten::matmul", {{"self", x}, {"other", x}});
  EXPECT_PRED2(matches_glob, "In layer (aten::matmul_1), *cannot multiply [2,3,4] by [2,3,4]*",
               sketch.failure({y}, {{2, 3, 4}}));
}

TEST_F(Converting, AnAssertionIsDroppedWhereItHoldsAndAnErrorWhereItFails) {
  const Operand rank = sketch.call("aten::dim", {{"self", x}});
  sketch.call("aten::_assert_scalar",
              {{"self", sketch.call("operator::ge", {{"0", rank}, {"1", 3}})}, {"assert_msg", "too few"}});
  EXPECT_EQ(ops({x}), "");
  sketch.call("aten::_assert_scalar",
              {{"self", sketch.call("operator::lt", {{"0", rank}, {"1", 3}})}, {"assert_msg", "too many"}});
  EXPECT_PRED2(matches_glob, "*assertion fails: too many", sketch.failure({x}, {{2, 3, 4}}));
}

TEST_F(Converting, ATraceWarnsAtAnotherShape) {
  sketch.model.traced = true;
  sketch.model.info.inputs[0].type = TensorType{DType::Float32, {2, 3, 4}, {}};
  EXPECT_TRUE(convert({x}).problems.empty());
  EXPECT_PRED2(matches_glob, "*traced with 'x' as f32[2,3,4] and now runs on f32[5,3,4]*",
               sketch.convert({x}, {{5, 3, 4}}).problems.at(0).message);
}

class Symbolic : public testing::Test {
 protected:
  Symbolic() { sketch.model.ranges = {{"s7", 2, 64}}; }

  const std::string length = "Symbol('s7', positive=True, integer=True)";
  Sketch sketch;
  Operand doubled = sketch.input("doubled", {cat("Add(Mul(Integer(2), ", length, "), Integer(1))")});
  Operand ids = sketch.input("ids", {3, length});
};

TEST_F(Symbolic, AxesAreLabelledByTheInputThatBindsThem) {
  const Operand flat = sketch.call("aten::flatten", {{"self", ids}}, floats({"3*s7"}));
  const Conversion conversion = sketch.convert({flat}, {{11}, {3, 5}});
  EXPECT_EQ(join(conversion.inputs[0].labels, "|"), "2*ids[1] + 1");
  EXPECT_EQ(join(conversion.inputs[1].labels, "|"), "|ids[1]");
  EXPECT_EQ(join(conversion.outputs.at(0).labels, "|"), "3*ids[1]");
  EXPECT_EQ(Sketch::ops(conversion.graph), "reshape");
}

TEST_F(Symbolic, AWrongShapeSaysWhatWasExpected) {
  EXPECT_EQ(sketch.failure({ids}, {{11}, {4, 5}}),
            "The input 'ids' is f32[4,5], but the model was exported for f32[3,?]");
  EXPECT_PRED2(matches_glob, "*'doubled'*axis 0 equal to 2*ids[1] + 1, which is 11",
               sketch.failure({ids}, {{9}, {3, 5}}));
  EXPECT_EQ(sketch.failure({ids}, {{131}, {3, 65}}),
            "ids[1] is 65, but the model was exported for sizes from 2 to 64");
  EXPECT_EQ(sketch.failure({ids}, {{11}}), "The model takes 2 inputs, not 1");
}

TEST_F(Symbolic, ASizeOfOneRunsAsInPyTorch) {
  EXPECT_EQ(sketch.convert({ids}, {{3}, {3, 1}}).problems.at(0).severity, Severity::Note);
}

TEST_F(Symbolic, WhatTouchesAnUnboundSymbolGoesToLibTorch) {
  const Operand picked = sketch.call("aten::masked_select", {{"self", ids}, {"mask", ids}},
                                     floats({"Symbol('u0', integer=True)"}));
  const Graph graph =
      sketch.convert({sketch.call("aten::exp", {{"self", picked}}, floats({"u0"}))}, {{11}, {3, 5}}).graph;
  EXPECT_EQ(Sketch::ops(graph), "aten::masked_select aten::exp");
  EXPECT_EQ(graph.type(graph.outputs()[0]).shape, Shape{kUnknownDim});
}

}  // namespace
}  // namespace spanlight
