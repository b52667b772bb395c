#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "core/ir/tensor.h"
#include "core/ir/view.h"
#include "core/ops/builder.h"
#include "core/ops/op.h"
#include "tests/support/error_of.h"
#include "tests/support/ir_parser.h"

namespace spanlight::test {
namespace {

TEST(TensorType, PanelsPadTheirAxis) {
  const TensorType packed{DType::Float32, {2, 5, 20}, {{0, 1, 2}, 16, 1}};
  EXPECT_EQ(packed.strides(), (Shape{160, 16, 1}));
  EXPECT_EQ(packed.panel_stride(), 80);
  EXPECT_EQ(packed.bytes(), 2 * 2 * 5 * 16 * 4);
  EXPECT_EQ(to_string(packed), "f32[2,5,20]{0,1,2/16}");
}

TEST(TensorType, RefusesASizeThatOverflows) {
  EXPECT_EQ(error_of([] { element_count({1LL << 40, 1LL << 40}); }), "A tensor is too large to address");
}

TEST(Tensor, RoundsSixteenBitFloatsToEven) {
  const Tensor brain = Tensor::from_values(DType::BFloat16, {3}, {1.00390625, 1.01171875, NAN});
  EXPECT_EQ(brain.number(0), 1.0);
  EXPECT_EQ(brain.number(1), 1.015625);
  EXPECT_TRUE(std::isnan(brain.converted(DType::Float16).number(2)));
  EXPECT_EQ(Tensor::from_values(DType::Float16, {}, {2049}).integer(0), 2048);
}

TEST(NodePositions, AgreesWithAMapOnDenseAndScatteredIds) {
  std::mt19937 chance(0);
  for (const uint32_t range : {40U, 5000U, UINT32_MAX}) {
    NodePositions positions;
    std::map<NodeId, size_t> expected;
    for (size_t step = 0; step < 3000; ++step) {
      const NodeId id{UINT32_MAX - static_cast<uint32_t>(chance() % range)};
      ASSERT_EQ(positions.contains(id), expected.contains(id));
      if (step % 4 == 3) {
        positions.remove(id);
        expected.erase(id);
      } else {
        ASSERT_EQ(positions.add(id, step), expected.emplace(id, step).second);
      }
    }
    for (const auto& [id, position] : expected) ASSERT_EQ(positions.at(id), position);
  }
  EXPECT_THROW(NodePositions().at({7}), Error);
}

TEST(Origins, NamesSpansAndNestsScopes) {
  Origins origins;
  const ScopeId conv = origins.add_scope("layer1.0.conv1");
  const ScopeId other = origins.add_scope("layer10");
  const SpanId span = origins.add_span({conv, kRootCall, "aten::conv2d_1", {}});
  EXPECT_EQ(origins.name(span), "layer1.0.conv1");
  EXPECT_EQ(origins.name(span, {.by_op = true}), "aten::conv2d_1");
  EXPECT_EQ(origins.name(span, {.by_op = true, .parser_friendly = true}), "aten__conv2d_1");
  EXPECT_EQ(origins.name(origins.add_span({kRootScope, kRootCall, "x", {}})), "x");
  EXPECT_TRUE(origins.contains(*origins.find_scope("layer1"), conv));
  EXPECT_FALSE(origins.contains(*origins.find_scope("layer1"), other));
}

TEST(VirtualDevice, ReadsNamesAsPeopleTypeThem) {
  EXPECT_EQ(to_string(parse_device("CUDA")), "cuda:0");
  EXPECT_EQ(to_string(parse_device("opencl:2")), "opencl:2");
  for (const char* wrong : {"g p u", "cpu:", "cpu:-1", "cpu:0:1", "cuda:0/", ""})
    EXPECT_THROW(parse_device(wrong), Error) << wrong;
}

TEST(Names, EachListIsSortedForItsBinarySearch) {
  using Names = std::span<const std::string_view>;
  for (const Names names : {Names(kOpNames), Names(kAttributeNames), Names(kArgumentNames)}) {
    for (const std::string_view name : names) EXPECT_TRUE(is_listed(names, name)) << name;
    EXPECT_FALSE(is_listed(names, "conv2D"));
  }
}

TEST(Text, MatchesGlobs) {
  EXPECT_TRUE(matches_glob("*.layer.?.*", "bert.encoder.layer.0.output"));
  EXPECT_TRUE(matches_glob("*", ""));
  EXPECT_FALSE(matches_glob("layer1", "layer10"));
  EXPECT_FALSE(matches_glob("*.dense", "a.dense.weight"));
}

TEST(Builder, RefusesANodeWithoutAnOrigin) {
  NodeIds ids;
  EXPECT_EQ(error_of([&] { Builder(ids).literal(1, DType::Int64); }), "A constant node has no origin");
}

TEST(Ops, TypeRulesNameTheCause) {
  const auto refusal = [](const std::string& op) {
    return error_of(
        [&] { parse_graph("%x = input() : f32[2,3] %i = input() : i64[2] %y = " + op + " return %y"); });
  };
  EXPECT_EQ(refusal("matmul(%x, %x)"), "matmul: it cannot multiply [2,3] by [2,3]");
  EXPECT_EQ(refusal("add(%x, %i)"), "add: its operands mix f32 and i64");
  EXPECT_EQ(refusal("exp(%i)"), "exp: it is not defined on i64");
  EXPECT_EQ(refusal("reshape(%x, shape=[5])"), "reshape: it cannot make [5] of [2,3]");
  EXPECT_EQ(refusal("slice(%x, start=[0,1], step=[1,1], shape=[2,3])"),
            "slice: it reaches outside axis 1 of [2,3]");
}

/// Where each element lies, in row-major order of the logical shape.
std::vector<int64_t> offsets_of(const TensorType& type) {
  std::vector<int64_t> offsets{0};
  for (int64_t axis = 0; axis < type.rank(); ++axis) {
    std::vector<int64_t> longer;
    for (const int64_t offset : offsets) {
      for (int64_t index = 0; index < type.shape[axis]; ++index)
        longer.push_back(offset + (index * type.strides()[axis]));
    }
    offsets = longer;
  }
  return offsets;
}

TEST(View, AReshapeIsAViewExactlyWhereSomeLayoutKeepsEveryOffset) {
  std::mt19937 generator(1);
  const auto random_shape = [&] {
    Shape shape(1 + (generator() % 4), 1);
    for (const int64_t factor : {2, 2, 3, 2}) shape[generator() % shape.size()] *= factor;
    return shape;
  };
  int views = 0;
  for (int round = 0; round < 400; ++round) {
    TensorType before{DType::Float32, random_shape(), {}};
    before.layout.order = before.order();
    std::shuffle(before.layout.order.begin(), before.layout.order.end(), generator);
    const Node reshape{.op = &find_op("reshape"),
                       .results = {{.type = {DType::Float32, random_shape(), {}}}}};

    TensorType after = reshape.type();
    after.layout.order = after.order();
    bool exists = false;
    do {
      exists |= offsets_of(after) == offsets_of(before);
    } while (std::next_permutation(after.layout.order.begin(), after.layout.order.end()));

    const std::optional<Layout> layout = view_layout(reshape, before);
    ASSERT_EQ(layout.has_value(), exists) << to_string(before) << " to " << to_string(after);
    if (!layout) continue;
    after.layout = *layout;
    ASSERT_EQ(offsets_of(after), offsets_of(before)) << to_string(before) << " to " << to_string(after);
    ++views;
  }
  EXPECT_GT(views, 100);
  EXPECT_LT(views, 380);
}

}  // namespace
}  // namespace spanlight::test
