// Which tile each convolution gets, given the ops that its result reaches.
#include <gmock/gmock.h>

#include "core/ops/winograd.h"
#include "core/support/text.h"
#include "tests/support/lowering.h"

namespace spanlight::test {
namespace {

using Tiles = std::vector<int64_t>;
using testing::HasSubstr;

/// Two convolutions, whose result `%y` is [1,32,32,32], and then `tail`, which defines `%z`.
std::vector<Node> convolutions_before(const std::string& tail, int padding = 1) {
  const int side = 36 - (4 * padding);
  const std::string window =
      cat("stride=[1,1], padding=", Shape(4, padding), ", dilation=[1,1], groups=1)\n");
  const auto [origins, graph] = parse_graph(
      cat("%x = input(name=x) : f32[1,32,", side, ',', side, "]  %flag = input(name=flag) : bool[]\n",
          "%w = constant(name=w) : f32[32,32,3,3]\n", "%first = conv2d(%x, %w, ", window,
          "%active = relu(%first)  %y = conv2d(%active, %w, ", window, tail, "\nreturn %z"));
  const Lowering lowering = lower({graph, origins});
  std::vector<Node> convolutions;
  for (const Node* node : lowering.stages.back().graph->all_nodes()) {
    if (node->is("conv2d")) convolutions.push_back(*node);
  }
  return convolutions;
}

void expect_tiles(const Tiles& wanted, const std::vector<std::string>& tails, int padding = 1) {
  for (const std::string& tail : tails) {
    Tiles tiles;
    for (const Node& node : convolutions_before(tail, padding))
      tiles.push_back(winograd_tile(node.attributes));
    EXPECT_EQ(tiles, wanted) << tail;
  }
}

TEST(WinogradChoice, OrdinaryNetworksKeepTheLargeTile) {
  expect_tiles(
      {4, 4},
      {"%z = softmax(%y, axes=[1], safe=false)", "%p = softmax(%y, axes=[1], safe=false)  %z = log(%p)",
       "%z = argmax(%y, axes=[1], keep=false)",
       "%t = transpose(%y, order=[0,2,3,1])  %r = reshape(%t, shape=[1024,32])  "
       "%z = argsort(%r, axis=1, descending=true)",
       "%m = mean(%y, axes=[2,3], keep=false)  %z = argmax(%m, axes=[0,1], keep=false)",
       "%m = mean(%y, axes=[2,3], keep=false)  %z = sign(%m)",
       "%r = reshape(%y, shape=[1,32768])  %v = constant(name=v) : f32[32768,9]  %l = matmul(%r, %v)  "
       "%peak = max(%l, axes=[1], keep=true)  %z = eq(%l, %peak)",
       "%above = gt(%y, 0)  %leak = mul(%y, 0.25)  %z = where(%above, %y, %leak)",
       "%above = gt(%y, 0)  %e = expm1(%y)  %z = where(%above, %y, %e)",
       "%above = gt(%y, 20)  %e = exp(%y)  %l = log1p(%e)  %z = where(%above, %y, %l)",
       "%nan = ne(%y, %y)  %z = where(%nan, 1, %y)",
       "%n = neg(%y)  %e = exp(%n)  %d = add(%e, 1)  %z = div(%y, %d)",
       "%z = layer_norm(%y, 1, 0, axes=[2,3], epsilon=1e-5)", "%z = cast(%y, dtype=f16)"});
}

TEST(WinogradChoice, TheConvolutionBeforeAStepOrAPoleIsDirect) {
  expect_tiles(
      {4, 0},
      {"%z = sign(%y)", "%half = mul(%y, 0.5)  %z = floor(%half)", "%z = cast(%y, dtype=i32)",
       "%t = transpose(%y, order=[0,2,3,1])  %z = gt(%t, 0)", "%above = gt(%y, 1)  %z = where(%above, %y, 0)",
       "%above = gt(%y, 0)  %up = add(%y, 1)  %down = sub(%y, 1)  %z = where(%above, %up, %down)",
       "%a = abs(%y)  %z = log(%a)", "%d = add(%y, 1e-8)  %z = div(%x, %d)",
       "%z = opaque(%y, target=aten::heaviside) : f32[1,32,32,32]",
       "%r = if(%flag, %y) : f32[1,32,32,32] { %a = input(name=a) : f32[1,32,32,32]  return %a } "
       "{ %b = input(name=b) : f32[1,32,32,32]  %c = neg(%b)  return %c }  %z = round(%r)",
       "%z = if(%flag, %y) : f32[1,32,32,32] { %a = input(name=a) : f32[1,32,32,32]  return %a } "
       "{ %b = input(name=b) : f32[1,32,32,32]  %c = sign(%b)  return %c }",
       // `%y` reaches the sign only in the second turn.
       "%z = while(%x, %x, %flag, %y) : f32[1,32,32,32], f32[1,32,32,32], bool[] "
       "{ %a = input(name=a) : f32[1,32,32,32]  %b = input(name=b) : f32[1,32,32,32] "
       "  %c = input(name=c) : bool[]  %d = input(name=d) : f32[1,32,32,32]  return %c } "
       "{ %e = input(name=e) : f32[1,32,32,32]  %f = input(name=f) : f32[1,32,32,32] "
       "  %g = input(name=g) : bool[]  %h = input(name=h) : f32[1,32,32,32] "
       "  %s = sign(%f)  %sum = add(%f, %h)  return %s, %sum, %g }"});
}

TEST(WinogradChoice, TiesAmongPixelsNeedTheSmallTileAllTheWay) {
  expect_tiles({2, 0}, {"%z = argmax(%y, axes=[3], keep=false)",
                        "%r = reshape(%y, shape=[1,32768])  %z = argsort(%r, axis=1, descending=true)",
                        "%peak = max(%y, axes=[2,3], keep=true)  %z = eq(%y, %peak)"});
}

TEST(WinogradChoice, NormsThatMayMeetAConstantRowGetTheSmallTile) {
  expect_tiles({2, 2},
               {"%z = layer_norm(%y, 1, 0, axes=[2,3], epsilon=1e-5)",
                "%least = min(%y, axes=[2,3], keep=true)  %z = sub(%y, %least)",
                "%z = variance(%y, axes=[2,3], keep=false, correction=1)"},
               0);
  expect_tiles({4, 2}, {"%s = mul(%y, %y)  %sum = sum(%s, axes=[1], keep=true)  %l = sqrt(%sum)  "
                        "%d = clamp(%l, min=1e-12)  %z = div(%y, %d)",
                        "%z = rms_norm(%y, 1, axes=[1], epsilon=1e-12)"});
}

/// How many points of a convolution's transformed filters are stored with AVX-512; 0 where it is direct.
int64_t stored_points(int64_t channels, int64_t side) {
  const auto [origins, graph] = parse_graph(
      cat("%x = input(name=x) : f32", Shape{1, channels, side, side}, "  %w = constant(name=w) : f32",
          Shape{256, channels, 3, 3},
          "  %y = conv2d(%x, %w, stride=[1,1], padding=[1,1,1,1], dilation=[1,1], groups=1)  return %y"));
  Machine machine;
  machine.host.vector_bytes = 64;
  const Lowering lowering = lower({graph, origins, {}, machine});
  const Graph& lowered = *lowering.stages.back().graph;
  for (const Node* node : lowered.all_nodes()) {
    if (node->is("conv2d") && winograd_tile(node->attributes) > 0)
      return lowered.type(node->inputs.back()).shape[0];
  }
  return 0;
}

TEST(WinogradChoice, ASmallerImageRepaysReadingFewerPointsOfTheFilters) {
  EXPECT_EQ(stored_points(256, 28), 36);
  EXPECT_EQ(stored_points(256, 14), 16);
  EXPECT_EQ(stored_points(256, 7), kIndependentPoints);
  EXPECT_EQ(stored_points(250, 7), 0);
  EXPECT_EQ(stored_points(256, 4), 0);
}

TEST(WinogradChoice, TheReasonNamesTheOp) {
  const std::vector<Node> before_sign = convolutions_before("%z = sign(%y)");
  EXPECT_THAT(before_sign[0].reason, testing::Not(HasSubstr("Winograd")));
  EXPECT_THAT(before_sign[1].reason, HasSubstr("computed directly, since sign could magnify"));
  EXPECT_THAT(convolutions_before("%z = argmax(%y, axes=[2], keep=false)")[0].reason,
              HasSubstr("large tile, since argmax could magnify"));
}

}  // namespace
}  // namespace spanlight::test
