// Products with paired terms, from the pass to the run, beside their plain sums and those in float64.
#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <limits>
#include <random>

#include "app/backends/backends.h"
#include "app/program/load.h"
#include "app/verify/lineage.h"
#include "core/ir/tensor.h"
#include "core/lower/pipeline.h"
#include "core/ops/builder.h"
#include "core/ops/pairing.h"
#include "core/runtime/measure.h"
#include "tests/support/lowering.h"

namespace spanlight::test {
namespace {

using Values = std::vector<double>;

constexpr int64_t kRows = 53;
constexpr int64_t kDepth = 772;
constexpr int64_t kColumns = 414;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

Machine machine_that_pairs() {
  Machine machine = this_machine();
  machine.host.has_separate_adders = true;
  return machine;
}

const Node& product_in(const Graph& graph) {
  return **std::ranges::find_if(graph.nodes(),
                                [](const NodePtr& node) { return node->is("matmul") || node->is("conv2d"); });
}

class Pairing : public testing::Test {
 protected:
  double normal() { return std::normal_distribution<float>()(random_); }

  Values normals(int64_t count) {
    Values values(count);
    for (double& value : values) value = normal();
    return values;
  }

  double& x(int64_t row, int64_t term) { return x_[(row * kDepth) + term]; }
  double& w(int64_t term, int64_t column) { return w_[(term * kColumns) + column]; }

  /// Has a convolution do the product. Each row of x is a patch of its image, and each column a filter.
  void use_convolution() { is_convolution_ = true; }

  Value product_of(Builder& builder, Value left, Value right) const {
    if (!is_convolution_) return builder.op("matmul", {left, right});
    const Value patches = builder.reshape(left, {kRows, kDepth / 4, 2, 2});
    const Value image =
        builder.reshape(builder.transpose(patches, {1, 0, 2, 3}), {1, kDepth / 4, 2 * kRows, 2});
    const Value filters = builder.reshape(builder.transpose(right, {1, 0}), {kColumns, kDepth / 4, 2, 2});
    const Value sums = builder.op(
        "conv2d", {image, filters},
        {{"stride", Axes{2, 2}}, {"padding", Axes(4, 0)}, {"dilation", Axes{1, 1}}, {"groups", 1}});
    return builder.transpose(builder.reshape(sums, {kColumns, kRows}), {1, 0});
  }

  std::unique_ptr<Program> program(bool pairs, int threads) {
    NodeIds ids;
    Builder builder(ids);
    builder.stamp({.spans = {origins_.add_span({kRootScope, kRootCall, "linear", {}})}});
    Tensor weight = Tensor::from_values(DType::Float32, {kDepth, kColumns}, w_);
    const Value left = builder.input("x", {DType::Float32, {kRows, kDepth}, {}});
    const Value right =
        builder.weight("w", std::make_shared<StoredTensor>("w", weight.type, [weight] { return weight; }));
    const auto graph = std::make_shared<Graph>(builder.finish({product_of(builder, left, right)}));
    const ModelOptions options{.disabled_passes = std::vector<std::string>(pairs ? 0 : 1, "pair_terms")};
    const auto lowered = lower({graph, origins_, options, machine_that_pairs()}).stages.back().graph;
    EXPECT_EQ(is_paired(product_in(*lowered)), pairs);
    return load_program(lowered, origins_, {.threads = threads, .devices = open_device});
  }

  Tensor left() const { return Tensor::from_values(DType::Float32, {kRows, kDepth}, x_); }

  Values run(bool pairs, int threads = 2) {
    const Tensor result = program(pairs, threads)->run({left()}).at(0);
    return {result.elements<float>().begin(), result.elements<float>().end()};
  }

  Values exact() {
    Values sums(kRows * kColumns);
    for (int64_t index = 0; index < std::ssize(sums); ++index) {
      for (int64_t term = 0; term < kDepth; ++term) {
        const double factor = static_cast<float>(x(index / kColumns, term));
        sums[index] += factor * static_cast<float>(w(term, index % kColumns));
      }
    }
    return sums;
  }

  /// Of the worst row and of the worst column, each over its own size.
  static double worst_error(const Values& got, const Values& wanted) {
    Values noise(kRows + kColumns);
    Values signal(noise.size());
    for (int64_t index = 0; index < std::ssize(got); ++index) {
      for (const int64_t line : {index / kColumns, kRows + (index % kColumns)}) {
        noise[line] += std::pow(got[index] - wanted[index], 2);
        signal[line] += std::pow(wanted[index], 2);
      }
    }
    double worst = 0;
    for (size_t line = 0; line < noise.size(); ++line) worst = std::max(worst, noise[line] / signal[line]);
    return std::sqrt(worst);
  }

  void expect_as_near_as_plain_sums() {
    const Values wanted = exact();
    const Values paired = run(true);
    const Values plain = run(false);
    EXPECT_NE(paired, plain);
    EXPECT_LT(worst_error(paired, wanted), 1.5 * worst_error(plain, wanted));
  }

  /// A NaN or an infinity must be the exact result's own.
  void expect_each_right(const std::function<double(int64_t row, int64_t column)>& tolerance) {
    const Values wanted = exact();
    const Values got = run(true);
    for (int64_t index = 0; index < std::ssize(got); ++index) {
      const double most = std::isfinite(wanted[index]) ? tolerance(index / kColumns, index % kColumns) : 0;
      ASSERT_THAT(got[index], testing::NanSensitiveDoubleNear(wanted[index], most))
          << "row " << index / kColumns << ", column " << index % kColumns;
    }
  }

  static constexpr double kUsualError = 2e-4;

 private:
  std::mt19937 random_{7};
  Values x_ = normals(kRows * kDepth);
  Values w_ = normals(kDepth * kColumns);
  Origins origins_;
  bool is_convolution_ = false;
};

TEST_F(Pairing, OrdinaryNumbersRoundAsPlainSumsDo) { expect_as_near_as_plain_sums(); }

TEST_F(Pairing, PositiveInputsPileUpNoExcess) {
  for (int64_t index = 0; index < kRows * kDepth; ++index) x(0, index) = 3 + (normal() / 4);
  expect_as_near_as_plain_sums();
}

TEST_F(Pairing, RowsColumnsAndOutlierChannelsOfAnySizeAreBalanced) {
  const auto sizes = [&](int64_t count) {
    Values values = normals(count);
    for (double& value : values) value = std::exp(3 * value);
    return values;
  };
  const Values rows = sizes(kRows);
  const Values terms = sizes(kDepth);
  const Values columns = sizes(kColumns);
  for (int64_t term = 0; term < kDepth; ++term) {
    for (int64_t row = 0; row < kRows; ++row) x(row, term) *= rows[row] * terms[term];
    for (int64_t column = 0; column < kColumns; ++column) w(term, column) *= columns[column] / terms[term];
  }
  expect_each_right([&](int64_t row, int64_t column) { return kUsualError * rows[row] * columns[column]; });
}

TEST_F(Pairing, AConvolutionAfterAReluRoundsAsPlainSumsDo) {
  use_convolution();
  for (int64_t index = 0; index < kRows * kDepth; ++index) x(0, index) = std::max(0.0, normal());
  expect_as_near_as_plain_sums();
}

TEST_F(Pairing, AConvolutionBalancesEachTapAndConfinesAnInfinity) {
  use_convolution();
  for (int64_t term = 0; term < kDepth; ++term) {
    const double size = std::exp(3 * normal());
    for (int64_t row = 0; row < kRows; ++row) x(row, term) *= size;
    for (int64_t column = 0; column < kColumns; ++column) w(term, column) /= size;
  }
  x(20, 401) = kInfinity;
  expect_each_right([](int64_t, int64_t) { return kUsualError; });
}

TEST_F(Pairing, OneLargeColumnCostsTheOthersNothing) {
  for (int64_t term = 0; term < kDepth; ++term) w(term, 11) *= 1e4;
  expect_as_near_as_plain_sums();
}

TEST_F(Pairing, AHugeInputSparesTheColumnThatIgnoresIt) {
  for (int64_t row = 0; row < kRows; row += 2) x(row, 4) = 1e4;
  w(4, 17) = 0;
  expect_each_right(
      [](int64_t row, int64_t column) { return column == 17 || row % 2 == 1 ? kUsualError : 0.1; });
}

TEST_F(Pairing, AnInfinityOrANanReachesOnlyTheSumsThatReadIt) {
  x(3, 0) = kInfinity;
  x(20, 401) = -kInfinity;
  x(52, 771) = std::numeric_limits<double>::quiet_NaN();
  w(5, 7) = kInfinity;
  w(400, kColumns - 1) = std::numeric_limits<double>::quiet_NaN();
  expect_each_right([](int64_t, int64_t) { return kUsualError; });
}

TEST_F(Pairing, HugeAndTinyRowsAndColumnsKeepTheirPrecision) {
  Values rows(kRows, 1);
  Values columns(kColumns, 1);
  rows[1] = 1e20;
  rows[9] = 1e-20;
  columns[2] = 1e15;
  columns[100] = 1e-15;
  for (int64_t index = 0; index < kRows * kDepth; ++index) x(0, index) *= rows[index / kDepth];
  for (int64_t index = 0; index < kDepth * kColumns; ++index) w(0, index) *= columns[index % kColumns];
  expect_each_right([&](int64_t row, int64_t column) { return kUsualError * rows[row] * columns[column]; });
}

TEST_F(Pairing, ZerosAndPicksAreExact) {
  for (int64_t term = 0; term < kDepth; ++term) {
    x(0, term) = 0;
    x(1, term) = term == 8 ? 1 : 0;
    // The row and the column are both dense, and meet only in zeros.
    x(22, term) *= term % 8 == 1 ? 1 : 0;
    w(term, 200) *= term % 8 == 1 ? 0 : 1;
    w(term, 40) = 0;
    w(term, 80) = term == 4 ? 1 : 0;
  }
  expect_each_right([](int64_t row, int64_t column) {
    return row < 2 || column == 40 || column == 80 || (row == 22 && column == 200) ? 0 : kUsualError;
  });
}

TEST_F(Pairing, SumsOfWholeNumbersAreExact) {
  for (int64_t index = 0; index < kRows * kDepth; ++index) x(0, index) = std::round(100 * normal());
  for (int64_t index = 0; index < kDepth * kColumns; ++index) w(0, index) = std::round(30 * normal());
  EXPECT_EQ(run(true), exact());
}

TEST_F(Pairing, ASparseColumnIgnoresWhatItDoesNotRead) {
  for (int64_t term = 0; term < kDepth; ++term) {
    const bool is_large = term < kDepth / 2;
    for (int64_t row = 0; row < kRows; ++row) x(row, term) *= is_large ? 1000 : 1;
    for (int64_t column = 0; column < kColumns; ++column)
      w(term, column) *= is_large == (column < 99) ? 1 : 0;
  }
  expect_each_right([](int64_t, int64_t column) { return kUsualError * (column < 99 ? 1000 : 1); });
}

TEST_F(Pairing, NeitherTheThreadsNorOtherOrdinaryRowsChangeAResult) {
  for (int64_t term = 0; term < kDepth; ++term) x(7, term) = 0;
  const Values before = run(true, 1);
  EXPECT_EQ(run(true, 64), before);
  for (int64_t index = 28 * kDepth; index < kRows * kDepth; ++index) x(0, index) = normal();
  const Values after = run(true);
  EXPECT_TRUE(std::equal(before.begin(), before.begin() + (28 * kColumns), after.begin()));
}

TEST_F(Pairing, TheProfileCountsAllFlopsAndTheFloorOnlyTheMultiplications) {
  const KernelProfile kernel = measure(*program(true, 2), {left()}, {1, true}).report.kernels.at(0);
  EXPECT_EQ(kernel.flops, 2 * kRows * kDepth * kColumns);
  EXPECT_EQ(kernel.work.product_flops, 2 * kRows * (kDepth - (kDepth / 3)) * kColumns);
}

std::shared_ptr<const Graph> two_products_around(const std::string& middle) {
  const ParsedGraph parsed =
      parse_graph(cat("%x = input(name=x) : f32[128,256]  %w = constant(name=w) : f32[256,256]  ",
                      "%y = matmul(%x, %w)  %m = ", middle, "  %z = matmul(%m, %w)  return %z"));
  return final_graph(parsed, {}, machine_that_pairs());
}

TEST(PairingChoice, ProductsShareTheirBalancedWeightAndVerifyExcusesNoTies) {
  const auto graph = two_products_around("relu(%y)");
  const Node& last = graph->producer(graph->outputs().at(0));
  ASSERT_TRUE(is_paired(last));
  EXPECT_THAT(product_in(*graph).inputs, testing::ElementsAre(testing::_, last.inputs[1], last.inputs[2]));
  EXPECT_FALSE(trace_lineages(*graph, [](Value) { return false; }).at(last.id).has_step);
}

TEST(PairingChoice, APairedProductJoinsNoAttentionKernel) {
  const auto graph = two_products_around("softmax(%y, axes=[1], safe=false)");
  ASSERT_TRUE(is_paired(product_in(*graph)));
  for (const Group& kernel : graph->groups()) EXPECT_NE(kernel.plan.kind, KernelKind::Attention);
}

std::shared_ptr<const Graph> pointwise_convolution_before(const std::string& tail,
                                                          const ModelOptions& options = {}) {
  Machine machine = machine_that_pairs();
  machine.host.l2_bytes = int64_t{1} << 20U;
  return final_graph(
      parse_graph(cat("%x = input(name=x) : f32[1,96,56,56]  %w = constant(name=w) : f32[128,96,1,1]  ",
                      "%y = conv2d(%x, %w, stride=[1,1], padding=[0,0,0,0], dilation=[1,1], groups=1)  ",
                      tail, "  return %z")),
      options, machine);
}

TEST(PairingChoice, APairedConvolutionJoinsNoWindowChain) {
  const auto has_chain = [](const ModelOptions& options) {
    const auto graph = pointwise_convolution_before(
        "%d = constant(name=d) : f32[128,1,3,3]  "
        "%z = conv2d(%y, %d, stride=[1,1], padding=[1,1,1,1], dilation=[1,1], groups=128)",
        options);
    return std::ranges::any_of(
        graph->groups(), [](const Group& kernel) { return kernel.plan.kind == KernelKind::WindowChain; });
  };
  EXPECT_TRUE(has_chain({.disabled_passes = {"pair_terms"}}));
  EXPECT_FALSE(has_chain({}));
}

TEST(PairingChoice, NoConvolutionBeforeAChoiceAmongPixels) {
  const auto pairs = [](const char* axes) {
    const auto graph =
        pointwise_convolution_before(cat("%v = constant(name=v) : f32[4,128,1,1]  ",
                                         "%m = conv2d(%y, %v, stride=[1,1], padding=[0,0,0,0], "
                                         "dilation=[1,1], groups=1)  %z = argmax(%m, axes=",
                                         axes, ", keep=false)"));
    return is_paired(product_in(*graph));
  };
  EXPECT_TRUE(pairs("[1]"));
  EXPECT_FALSE(pairs("[2,3]"));
}

TEST(PairingChoice, APanelHasThreeVectorsUnlessThatPadsMuchMoreThanTwo) {
  const auto vectors_in_panel = [](int64_t vectors) {
    const Machine machine = machine_that_pairs();
    const int64_t lanes = machine.host.lanes(DType::Float32);
    const ParsedGraph parsed =
        parse_graph(cat("%x = input(name=x) : f32[256,256]  %w = constant(name=w) : f32[256,",
                        vectors * lanes, "]  %y = matmul(%x, %w)  return %y"));
    const auto graph = final_graph(parsed, {}, machine);
    EXPECT_TRUE(is_paired(product_in(*graph)));
    return graph->type(product_in(*graph).inputs[1]).layout.panel / lanes;
  };
  EXPECT_EQ(vectors_in_panel(66), 3);
  EXPECT_EQ(vectors_in_panel(128), 3);
  EXPECT_EQ(vectors_in_panel(64), 2);
}

TEST(PairingChoice, OnlyALargeFloat32ProductByAWeightWhoseRoundingNothingMagnifies) {
  const auto product = [](const std::string& x, const std::string& w, const std::string& tail = "relu",
                          const Machine& machine = machine_that_pairs()) {
    const ParsedGraph parsed = parse_graph(cat("%x = input(name=x) : ", x, "  %w = ", w,
                                               "  %y = matmul(%x, %w)  %z = ", tail, "(%y)  return %z"));
    return Node(product_in(*final_graph(parsed, {}, machine)));
  };
  const std::string weight = "constant(name=w) : f32[512,512]";
  EXPECT_TRUE(is_paired(product("f32[2,24,512]", weight)));
  EXPECT_FALSE(is_paired(product("f32[47,512]", weight)));
  EXPECT_FALSE(is_paired(product("f32[48,512]", weight, "relu", {})));
  EXPECT_FALSE(is_paired(product("f32[48,512]", "input(name=w) : f32[512,512]")));
  EXPECT_FALSE(is_paired(product("f32[48,256]", "constant(name=w) : f32[256,256]")));
  EXPECT_FALSE(is_paired(product("f32[48,4096]", "constant(name=w) : f32[4096,256]")));
  EXPECT_FALSE(is_paired(product("f32[128,128]", "constant(name=w) : f32[128,256]")));
  EXPECT_TRUE(is_paired(product("f32[999,97]", "constant(name=w) : f32[97,128]")));
  EXPECT_FALSE(is_paired(product("f32[999,97]", "constant(name=w) : f32[97,127]")));
  EXPECT_FALSE(is_paired(product("f32[999,95]", "constant(name=w) : f32[95,128]")));
  EXPECT_FALSE(is_paired(product("f32[9999,512]", "constant(name=w) : f32[512,128]")));
  EXPECT_TRUE(is_paired(product("f32[9999,512]", weight)));
  EXPECT_FALSE(is_paired(product("f64[48,512]", "constant(name=w) : f64[512,512]")));
  const Node before_step = product("f32[48,512]", weight, "sign");
  EXPECT_FALSE(is_paired(before_step));
  EXPECT_THAT(before_step.reason, testing::HasSubstr("not paired, since sign"));
}

TEST(PairingChoice, NoConvolutionWithGroupsFewChannelsWinogradsMethodOrAHugeCopyOfItsWindows) {
  const auto pairs = [](const Shape& image, const Shape& filters, int64_t stride) {
    const ParsedGraph parsed = parse_graph(
        cat("%x = input(name=x) : f32", image, "  %w = constant(name=w) : f32", filters,
            "  %y = conv2d(%x, %w, stride=", Shape{stride, stride},
            ", padding=[0,0,0,0], dilation=[1,1], groups=", image[1] / filters[1], ")  return %y"));
    return is_paired(product_in(*final_graph(parsed, {}, machine_that_pairs())));
  };
  EXPECT_TRUE(pairs({1, 256, 28, 28}, {256, 256, 3, 3}, 2));
  EXPECT_TRUE(pairs({1, 256, 256, 256}, {256, 256, 1, 1}, 1));
  EXPECT_FALSE(pairs({1, 256, 256, 256}, {256, 256, 3, 3}, 2));
  EXPECT_FALSE(pairs({1, 256, 28, 28}, {256, 256, 3, 3}, 1));
  EXPECT_FALSE(pairs({1, 512, 28, 28}, {256, 256, 1, 1}, 1));
  EXPECT_FALSE(pairs({1, 3, 224, 224}, {768, 3, 16, 16}, 16));
}

}  // namespace
}  // namespace spanlight::test
