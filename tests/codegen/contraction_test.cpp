// Matmul, convolution and pooling against LibTorch.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "tests/codegen/kernel_case.h"

namespace spanlight::test {
namespace {

using enum DType;

const Layout kChannelsLast = Layout::permuted({0, 2, 3, 1});

/// The rounding error of a sum of `terms` products, in units of the tolerance.
double error_of(int64_t terms) { return 1 + (static_cast<double>(terms) / 8); }

DType any_dtype(KernelCase& kernel) {
  return kernel.one_in(4) ? kernel.one_of<DType>({Float64, BFloat16, Float16, Int32, Int64}) : Float32;
}

Value with_epilogue(KernelCase& kernel, Value x) {
  if (kernel.builder().dtype(x) != Float32 || kernel.one_in(3)) return x;
  Shape shape = kernel.shape(x);
  if (kernel.one_in(2)) shape[kernel.between(0, std::ssize(shape) - 1)] = 1;
  x = kernel.op("add", {x, kernel.input({Float32, shape, kernel.any_layout(shape.size())})});
  return kernel.one_in(3) ? kernel.op("gelu", {x}, {{"approximate", "none"}}) : kernel.op("relu", {x});
}

Value packed_matrix(KernelCase& kernel, DType dtype, const Shape& shape) {
  TensorType type{dtype, shape};
  type.layout = {type.order(), panel_width(kernel.target(), dtype, shape.back()), type.rank() - 2};
  return kernel.input(type);
}

TEST(Matmul, RandomShapesBatchesAndLayouts) {
  const std::vector<std::pair<Shape, Shape>> batches{{{}, {}},         {{3}, {}},       {{2}, {2}},
                                                     {{}, {3}},        {{2, 1}, {3}},   {{2, 3}, {2, 1}},
                                                     {{1, 4}, {1, 4}}, {{2, 2}, {1, 1}}};
  for (uint64_t seed = 0; seed < 64; ++seed) {
    KernelCase kernel(seed);
    const DType dtype = any_dtype(kernel);
    auto [left, right] = kernel.one_of(batches);
    const int64_t depth = kernel.one_of<int64_t>({1, 3, 16, 37, 64, 130});
    left.insert(left.end(), {kernel.one_of<int64_t>({1, 2, 7, 13, 32, 49}), depth});
    right.insert(right.end(), {depth, kernel.one_of<int64_t>({1, 5, 16, 24, 48, 65, 100, 128})});
    const Value a = kernel.input({dtype, left, kernel.any_layout(left.size())});
    const Value b = kernel.one_in(6) ? kernel.input({dtype, right, kernel.any_layout(right.size())})
                                     : packed_matrix(kernel, dtype, right);
    const Value result = with_epilogue(kernel, kernel.op("matmul", {a, b}));
    kernel.expect_as_libtorch(result, kernel.any_layout(kernel.shape(result).size()), error_of(depth));
  }
}

TEST(Matmul, SumsTooLongForOnePass) {
  for (uint64_t seed = 0; seed < 3; ++seed) {
    KernelCase kernel(seed);
    constexpr int64_t kDepth = 1302;
    const Value a = kernel.input({Float32, {29, kDepth}});
    kernel.expect_as_libtorch(
        with_epilogue(kernel, kernel.op("matmul", {a, packed_matrix(kernel, Float32, {kDepth, 190})})), {},
        error_of(kDepth));
  }
}

TEST(Matmul, ALongDotProductStaysAccurate) {
  KernelCase kernel(0);
  constexpr int64_t kDepth = 200000;
  const Value a = kernel.input_of({Float32, {1, kDepth}}, {0.1});
  const Tensor result = kernel.run(kernel.op("matmul", {a, kernel.input_of({Float32, {kDepth, 1}}, {1})}));
  EXPECT_NEAR(result.number(0), 20000, 1);
}

TEST(Matmul, KeepsSubnormalOperands) {
  KernelCase kernel(0);
  const Value tiny = kernel.input_of({Float32, {1, 1}}, {0x1p-140});
  const Value huge = kernel.input_of({Float32, {1, 1}}, {0x1p100});
  EXPECT_EQ(kernel.run(kernel.op("matmul", {tiny, huge})).number(0), 0x1p-40);
}

TEST(Matmul, AnEmptySumIsZero) {
  KernelCase kernel(0);
  const Value a = kernel.input({Float32, {9, 0}});
  kernel.expect_as_libtorch(
      kernel.op("exp", {kernel.op("matmul", {a, packed_matrix(kernel, Float32, {0, 21})})}));
}

struct Convolution {
  DType dtype = Float32;
  Shape input;
  Layout layout = kChannelsLast;
  int64_t filters = 1;
  int64_t groups = 1;
  Shape taps{3, 3};
  Shape stride{1, 1};
  Shape padding{1, 1, 1, 1};
  Shape dilation{1, 1};
};

void expect_right(KernelCase& kernel, const Convolution& convolution,
                  const Layout& result_layout = kChannelsLast) {
  const auto& [dtype, input, layout, filters, groups, taps, stride, padding, dilation] = convolution;
  TensorType weight{dtype, {filters, input[1] / groups, taps[0], taps[1]}, {.order = {2, 3, 1, 0}}};
  if (groups == 1) {
    weight.layout.panel = panel_width(kernel.target(), dtype, filters);
  } else if (filters == input[1]) {
    weight.layout.panel = kernel.target().lanes(dtype);
  }
  std::vector<Value> operands{kernel.input({dtype, input, layout}), kernel.input(weight)};
  if (!kernel.one_in(3)) operands.push_back(kernel.input({dtype, {filters}}));
  const Value result =
      kernel.op("conv2d", operands,
                {{"stride", stride}, {"padding", padding}, {"dilation", dilation}, {"groups", groups}});
  kernel.expect_as_libtorch(with_epilogue(kernel, result), result_layout,
                            error_of(weight.elements() / filters));
}

TEST(Convolution, RandomGeometryGroupsAndLayouts) {
  for (uint64_t seed = 0; seed < 90; ++seed) {
    KernelCase kernel(seed);
    Convolution convolution{.dtype = any_dtype(kernel),
                            .input = {kernel.between(1, 2), kernel.one_of<int64_t>({1, 3, 8, 17, 32})}};
    convolution.filters = kernel.one_of<int64_t>({1, 6, 16, 40, 70});
    if (const int64_t kind = kernel.between(0, 4); kind < 2) {
      convolution.groups = convolution.input[1] = convolution.filters;
    } else if (kind == 2) {
      convolution.groups = kernel.between(2, 3);
      convolution.input[1] *= convolution.groups;
      convolution.filters *= convolution.groups;
    }
    const bool is_padded = !kernel.one_in(4);
    for (size_t axis = 0; axis < 2; ++axis) {
      convolution.taps[axis] = kernel.one_of<int64_t>({1, 1, 2, 3, 3, 5});
      convolution.stride[axis] = kernel.one_of<int64_t>({1, 1, 2, 3});
      convolution.dilation[axis] = kernel.one_in(4) ? 2 : 1;
      for (const size_t side : {axis, axis + 2})
        convolution.padding[side] = is_padded ? kernel.between(0, 3) : 0;
      convolution.input.push_back(((convolution.taps[axis] - 1) * convolution.dilation[axis]) +
                                  kernel.between(1, axis == 0 ? 7 : 30));
    }
    if (kernel.one_in(3)) convolution.layout = kernel.any_layout(4);
    expect_right(kernel, convolution, kernel.one_in(5) ? kernel.any_layout(4) : kChannelsLast);
  }
}

TEST(Convolution, PatchesThatAreWiderThanTheirChannels) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    KernelCase kernel(seed);
    const int64_t groups = kernel.between(1, 2);
    expect_right(kernel, {.input = {2, 3 * groups, 33, 50},
                          .layout = kernel.one_in(2) ? Layout{} : kChannelsLast,
                          .filters = 70 * groups,
                          .groups = groups,
                          .taps = {kernel.between(1, 16), kernel.between(4, 16)},
                          .stride = {7, 9},
                          .padding = {kernel.between(0, 2), 0, kernel.between(0, 2), 0},
                          .dilation = {1, kernel.between(1, 2)}});
  }
}

TEST(Convolution, TheKindsThatNetworksHave) {
  const std::vector<Convolution> kinds{
      {.input = {1, 3, 44, 60},
       .layout = {},
       .filters = 32,
       .taps = {7, 7},
       .stride = {2, 2},
       .padding = {3, 3, 3, 3}},
      {.input = {2, 5, 9, 37}, .filters = 24, .padding = {2, 0, 1, 3}, .dilation = {2, 3}},
      {.input = {1, 1, 1, 90}, .filters = 7, .taps = {1, 9}, .padding = {0, 4, 0, 4}},
      {.input = {1, 128, 7, 7}, .filters = 96},
      {.input = {1, 600, 4, 5}, .filters = 130, .taps = {1, 1}, .padding = {0, 0, 0, 0}},
      {.input = {1, 32, 9, 40}, .filters = 32, .groups = 32, .stride = {2, 2}},
      {.input = {2, 7, 6, 11}, .filters = 21, .groups = 7},
      {.input = {1, 6, 5, 11}, .filters = 6, .groups = 3, .dilation = {1, 2}},
      {.input = {2, 36, 4, 19}, .filters = 36, .groups = 9},
      {.input = {1, 24, 9, 20}, .filters = 24, .groups = 3, .stride = {2, 2}},
      {.input = {1, 48, 3, 9}, .filters = 48, .groups = 3},
      {.input = {1, 20, 1, 50}, .filters = 20, .groups = 20, .taps = {1, 31}, .padding = {0, 15, 0, 15}},
  };
  uint64_t seed = 0;
  for (const Convolution& convolution : kinds) {
    for (size_t target = 0; target < test_targets().size(); ++target) {
      KernelCase kernel(seed++);
      expect_right(kernel, convolution);
    }
  }
}

TEST(Pooling, RandomGeometryAndLayouts) {
  for (uint64_t seed = 0; seed < 48; ++seed) {
    KernelCase kernel(seed);
    const bool is_max = seed % 2 == 0;
    Shape shape{kernel.between(1, 2), kernel.one_of<int64_t>({1, 5, 16, 37})};
    Shape taps;
    Shape stride;
    Shape padding;
    Shape dilation;
    for (int axis = 0; axis < 2; ++axis) {
      taps.push_back(kernel.one_of<int64_t>({1, 2, 3, 3, 4, 13}));
      stride.push_back(kernel.between(1, 3));
      padding.push_back(kernel.between(0, taps.back() / 2));
      dilation.push_back(is_max && kernel.one_in(4) ? 2 : 1);
      shape.push_back((taps.back() * dilation.back()) + kernel.between(0, axis == 0 ? 5 : 25));
    }
    padding = {padding[0], padding[1], padding[0], padding[1]};
    const TensorType type{seed % 7 == 0 ? BFloat16 : Float32, shape,
                          kernel.one_in(3) ? Layout{} : kChannelsLast};
    std::vector<double> values(211);
    for (double& value : values) value = static_cast<double>(kernel.between(-900, 100)) / 300;
    if (seed % 3 == 0) values[100] = std::numeric_limits<double>::quiet_NaN();
    const Value result =
        kernel.op(is_max ? OpName("max_pool2d") : OpName("avg_pool2d"), {kernel.input_of(type, values)},
                  {{"kernel", taps},
                   {"stride", stride},
                   {"padding", padding},
                   {"dilation", dilation},
                   {"ceil_mode", kernel.one_in(2)},
                   {"count_padding", kernel.one_in(2)}});
    kernel.expect_as_libtorch(result, kChannelsLast);
  }
}

}  // namespace
}  // namespace spanlight::test
