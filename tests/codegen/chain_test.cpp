// The kernels that only the CPU has, against LibTorch: Winograd's methods, attention and window chains.
#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <span>

#include "codegen/llvm/jit.h"
#include "codegen/llvm/other_processors.h"
#include "codegen/schedule/cpu/schedule.h"
#include "core/ops/pairing.h"
#include "core/ops/winograd.h"
#include "tests/codegen/kernel_case.h"

namespace spanlight::test {
namespace {

using enum DType;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
const Layout kChannelsLast = Layout::permuted({0, 2, 3, 1});

/// They fill a float32's significand, so that no sum of them is exact.
std::vector<double> numbers(KernelCase& kernel, int64_t count) {
  std::vector<double> values(count);
  for (double& value : values) value = static_cast<double>(kernel.between(-1000, 1000)) / 1021;
  return values;
}

TensorType in_panels(const KernelCase& kernel, const Shape& shape) {
  TensorType type{Float32, shape};
  type.layout = {type.order(), panel_width(kernel.target(), Float32, shape.back()), type.rank() - 2};
  return type;
}

TensorType filters_of(const KernelCase& kernel, const Shape& shape) {
  return {Float32, shape, {.order = {2, 3, 1, 0}, .panel = panel_width(kernel.target(), Float32, shape[0])}};
}

Attributes geometry(int64_t stride, const Shape& padding, int64_t groups = 1, int64_t dilation = 1) {
  return {{"stride", Shape{stride, stride}},
          {"padding", padding},
          {"dilation", Shape{dilation, dilation}},
          {"groups", groups}};
}

/// Winograd's tile, and the points at which the filters are stored.
struct Method {
  int64_t tile;
  int64_t points;
};

constexpr Method kLarge{4, 36};
constexpr Method kSmall{2, 16};
constexpr Method kCompleted{2, kIndependentPoints};
constexpr std::array kMethods{kLarge, kSmall, kCompleted};

/// `weights` are the row-major [filters, channels, 3, 3]. Unless it is told, it has a bias half of the time.
Value winograd(KernelCase& kernel, Value x, const std::vector<double>& weights, const Method& method,
               const Shape& padding, std::optional<bool> has_bias = {}) {
  constexpr int64_t kTaps = kWinogradTaps * kWinogradTaps;
  const int64_t channels = kernel.shape(x)[1];
  const int64_t filters = std::ssize(weights) / kTaps / channels;
  const auto [tile, points] = method;
  const std::vector<double> matrix = winograd_filter_matrix(tile, points);
  const Shape shape{points, channels, filters};
  std::vector<double> transformed(element_count(shape));
  for (int64_t index = 0; index < std::ssize(transformed); ++index) {
    const int64_t filter = ((index % filters) * channels) + (index / filters % channels);
    for (int64_t tap = 0; tap < kTaps; ++tap)
      transformed[index] +=
          matrix[(index / filters / channels * kTaps) + tap] * weights[(filter * kTaps) + tap];
  }
  std::vector<Value> operands{x, kernel.input_of(filters_of(kernel, {filters, channels, 3, 3}), weights)};
  if (has_bias.value_or(kernel.one_in(2))) operands.push_back(kernel.input({Float32, {filters}}));
  operands.push_back(kernel.input_of(in_panels(kernel, shape), transformed));
  Attributes attributes = geometry(1, padding);
  attributes.set("winograd", tile);
  return kernel.op("conv2d", operands, attributes);
}

/// With any scales. `weights` are a matrix in row-major order.
std::vector<double> balance_for(KernelCase& kernel, const BalanceParts& parts,
                                const std::vector<double>& weights) {
  std::vector<double> balance(parts.size());
  for (int64_t index = 0; index < parts.column_excess(); ++index)
    balance[index] = kernel.one_of<double>({-1, 0.5, 1});
  for (int64_t column = 0; column < parts.columns; ++column) {
    double& excess = balance[parts.column_excess() + column];
    for (int64_t term = 0; term < parts.pairs() * kPairStep; term += kPairStep) {
      balance[parts.marks() + term] = 1;
      excess += weights[(term * parts.columns) + column] * weights[((term + 1) * parts.columns) + column];
    }
    if (kernel.one_in(100)) excess = kPlainColumn;
  }
  return balance;
}

TEST(PairedMatmul, RandomShapesLayoutsAndEpilogues) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    KernelCase kernel(seed);
    const BalanceParts parts{(kPairStep * kernel.one_of<int64_t>({1, 7, 43, 268})) + kernel.between(0, 2),
                             kernel.between(1, 150)};
    const std::vector<double> weights = numbers(kernel, parts.depth * parts.columns);
    const std::vector<double> balance = balance_for(kernel, parts, weights);
    const Shape left{kernel.between(1, 3), kernel.between(1, 30), parts.depth};
    std::vector<double> rows = numbers(kernel, element_count(left));
    std::fill_n(rows.begin(), kernel.between(0, left[1] - 1) * parts.depth, 0);
    Value y = kernel.op("matmul", {kernel.input_of({Float32, left, kernel.any_layout(3)}, rows),
                                   kernel.input_of(in_panels(kernel, {parts.depth, parts.columns}), weights),
                                   kernel.input_of({Float32, {parts.size()}}, balance)});
    if (kernel.one_in(2))
      y = kernel.op("relu", {kernel.op("add", {y, kernel.input({Float32, {parts.columns}})})});
    kernel.expect_as_libtorch(y, {}, 1 + (static_cast<double>(parts.depth) / 8));
  }
}

TEST(PairedConvolution, RandomWindowsLayoutsAndEpilogues) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    KernelCase kernel(seed);
    const Shape shape{kernel.between(1, 100), kernel.one_of<int64_t>({4, 17, 64, 96}), kernel.between(1, 3),
                      kernel.between(1, 3)};
    const BalanceParts parts = balance_parts(shape);
    const std::vector<double> matrix = numbers(kernel, parts.depth * parts.columns);
    std::vector<double> filters;
    for (int64_t filter = 0; filter < shape[0]; ++filter) {
      for (int64_t channel = 0; channel < shape[1]; ++channel) {
        for (int64_t term = channel; term < parts.depth; term += shape[1])
          filters.push_back(matrix[(term * parts.columns) + filter]);
      }
    }
    const Shape image{kernel.between(1, 2), shape[1], kernel.between(5, 9), kernel.between(5, 12)};
    std::vector<Value> operands{kernel.input_of({Float32, image, kernel.one_in(4) ? Layout{} : kChannelsLast},
                                                numbers(kernel, element_count(image))),
                                kernel.input_of(filters_of(kernel, shape), filters)};
    if (kernel.one_in(2)) operands.push_back(kernel.input({Float32, {parts.columns}}));
    operands.push_back(kernel.input_of({Float32, {parts.size()}}, balance_for(kernel, parts, matrix)));
    const Shape padding{kernel.between(0, 2), kernel.between(0, 2), kernel.between(0, 2),
                        kernel.between(0, 2)};
    const int64_t stride = kernel.between(1, 2);
    Attributes attributes = geometry(stride, padding, 1, kernel.between(1, 2));
    attributes.set("paired", true);
    Value y = kernel.op("conv2d", operands, attributes);
    if (kernel.one_in(2))
      y = kernel.op("relu", {kernel.op("add", {y, kernel.input({Float32, kernel.shape(y), kChannelsLast})})});
    kernel.expect_as_libtorch(y, kChannelsLast, 1 + (static_cast<double>(parts.depth) / 8));
  }
}

TEST(Winograd, RandomShapesPaddingAndEpilogues) {
  for (uint64_t seed = 0; seed < 32; ++seed) {
    KernelCase kernel(seed);
    const int64_t channels = kernel.one_of<int64_t>({16, 19, 40});
    const Shape input{kernel.between(1, 3), channels, kernel.between(3, 17), kernel.between(3, 23)};
    const Value x = kernel.input({Float32, input, kernel.one_in(6) ? Layout{} : kChannelsLast}, -1, 1);
    const Shape padding{kernel.between(0, 2), kernel.between(0, 2), kernel.between(0, 2),
                        kernel.between(0, 2)};
    Value y = winograd(kernel, x, numbers(kernel, channels * 9 * kernel.one_of<int64_t>({16, 24, 37, 130})),
                       kMethods.at(seed % 3), padding);
    if (kernel.one_in(2))
      y = kernel.op("relu", {kernel.op("add", {y, kernel.input({Float32, kernel.shape(y), kChannelsLast})})});
    // As for a direct sum of so many terms.
    kernel.expect_as_libtorch(y, kChannelsLast, 1 + (9.0 * channels / 8));
  }
}

TEST(Winograd, WideLayersOnSmallImages) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    KernelCase kernel(seed);
    const int64_t channels = kernel.one_of<int64_t>({64, 96});
    const Value x = kernel.input({Float32, {1, channels, 7, kernel.between(2, 9)}, kChannelsLast}, -1, 1);
    const Value y = winograd(kernel, x, numbers(kernel, channels * 9 * 150),
                             seed % 3 == 0 ? kSmall : kCompleted, {1, 1, 1, 1});
    kernel.expect_as_libtorch(y, kChannelsLast, 1 + (9.0 * channels / 8));
  }
}

TEST(Winograd, AnInfinityOrANanReachesOnlyTheOutputsThatReadIt) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    KernelCase kernel(seed);
    const Shape input{1, 16, 11, 14};
    std::vector<double> values = numbers(kernel, element_count(input));
    for (const double special : {kInfinity, -kInfinity, kNan})
      values[kernel.between(0, std::ssize(values) - 1)] = special;
    std::vector<double> weights = numbers(kernel, int64_t{20} * 16 * 9);
    if (seed % 4 == 1) weights[kernel.between(0, std::ssize(weights) - 1)] = kInfinity;
    const Value y = winograd(kernel, kernel.input_of({Float32, input, kChannelsLast}, values), weights,
                             kMethods.at(seed / 4), {1, 1, 1, 1});
    kernel.expect_as_libtorch(y, kChannelsLast, 20);
  }
}

TEST(Winograd, AHugeInputSparesTheOutputsThatDoNotReadIt) {
  for (uint64_t seed = 0; seed < 4; ++seed) {
    KernelCase kernel(seed);
    std::vector<double> values = numbers(kernel, int64_t{16} * 12 * 13);
    values[kernel.between(0, std::ssize(values) - 1)] = seed % 2 == 0 ? -1e9 : 1e5;
    const Value x = kernel.input_of({Float32, {1, 16, 12, 13}, kChannelsLast}, values);
    kernel.expect_as_libtorch(
        winograd(kernel, x, numbers(kernel, int64_t{16} * 16 * 9), kLarge, {1, 1, 1, 1}), kChannelsLast, 20);
  }
}

TEST(Winograd, ANumberThatOverflowsOnlyInTheTransformsStaysANumber) {
  KernelCase kernel(0);
  const Value x = kernel.input_of({Float32, {1, 16, 8, 8}, kChannelsLast}, {0x1p127, 0x1p127, -0x1p127});
  kernel.expect_as_libtorch(
      winograd(kernel, x, std::vector(size_t{16} * 16 * 9, 0x1p-126), kLarge, {1, 1, 1, 1}), kChannelsLast,
      20);
}

TEST(Winograd, SumsOfShortNumbersAreExact) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    KernelCase kernel(seed);
    const auto short_numbers = [&](int64_t count, int64_t most, double step) {
      std::vector<double> values(count);
      for (double& value : values) value = static_cast<double>(kernel.between(-most, most)) * step;
      return values;
    };
    const Shape input{2, kernel.one_of<int64_t>({16, 19}), kernel.between(3, 13), kernel.between(3, 13)};
    const Value x = kernel.input_of({Float32, input, kernel.one_in(4) ? Layout{} : kChannelsLast},
                                    short_numbers(element_count(input), seed % 2 == 0 ? 1 : 255, 1));
    const std::vector<double> weights =
        short_numbers(input[1] * 9 * kernel.one_of<int64_t>({16, 70}), seed % 3 == 0 ? 1 : 127, 0x1p-7);
    const Value y =
        winograd(kernel, x, weights, kMethods.at(seed / 4), Shape(4, kernel.between(0, 2)), false);
    const Value scaled = kernel.op("mul", {y, kernel.builder().literal(0x1p7, Float32)});
    kernel.expect_as_libtorch(kernel.builder().cast(scaled, Int32), kChannelsLast);
  }
}

TEST(Winograd, AWindowOfZerosGivesZeroOrTheBias) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    KernelCase kernel(seed);
    constexpr int64_t kSide = 14;
    const int64_t filled = kernel.between(1, 9);
    std::vector<double> values = numbers(kernel, 16 * kSide * kSide);
    for (int64_t index = 0; index < std::ssize(values); ++index) {
      if (index % kSide >= filled || index / kSide % kSide >= filled) values[index] = 0;
    }
    const Value x = kernel.input_of({Float32, {1, 16, kSide, kSide}, kChannelsLast}, values);
    const bool has_bias = seed % 3 == 0;
    const Value y =
        winograd(kernel, x, numbers(kernel, int64_t{24} * 16 * 9), kLarge, {1, 1, 1, 1}, has_bias);
    kernel.expect_as_libtorch(y, kChannelsLast, 20);
    const Tensor result = kernel.run(y, kChannelsLast);
    for (int64_t index = 0; index < result.type.elements(); ++index) {
      const int64_t last_pixel = index - (index % (kSide * kSide)) + (kSide * kSide) - 1;
      const bool reads_only_zeros = index % kSide > filled || index / kSide % kSide > filled;
      if (!reads_only_zeros) continue;
      ASSERT_EQ(result.number(index), has_bias ? result.number(last_pixel) : 0) << seed;
    }
  }
}

TEST(Winograd, TheSmallTileKeepsAConstantImageConstant) {
  for (uint64_t seed = 0; seed < 4; ++seed) {
    KernelCase kernel(seed);
    std::vector<double> values;
    for (const double level : numbers(kernel, 16)) values.insert(values.end(), size_t{9} * 11, level);
    const Value x = kernel.input_of({Float32, {1, 16, 9, 11}, kChannelsLast}, values);
    const Tensor result = kernel.run(winograd(kernel, x, numbers(kernel, int64_t{24} * 16 * 9),
                                              seed % 2 == 0 ? kSmall : kCompleted, {0, 0, 0, 0}, true),
                                     kChannelsLast);
    for (int64_t index = 0; index < result.type.elements(); ++index)
      ASSERT_EQ(result.number(index), result.number(index - (index % (7 * 9)))) << seed;
  }
}

Value attention(KernelCase& kernel, const Shape& heads, const Shape& key_heads, const Shape& sizes) {
  const int64_t queries = sizes[0];
  const int64_t keys = sizes[1];
  const auto matrices = [](Shape shape, int64_t rows, int64_t columns) {
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  const auto right = [&](int64_t rows, int64_t columns) {
    const TensorType packed = in_panels(kernel, matrices(key_heads, rows, columns));
    if (kernel.one_in(3)) return kernel.input(packed, -1, 1);
    const Value plain = kernel.input({Float32, packed.shape, kernel.any_layout(packed.rank())}, -1, 1);
    return kernel.builder().add("relayout", {.inputs = {plain}, .results = {{.type = packed}}}).value();
  };
  Value query =
      kernel.input({Float32, matrices(heads, queries, sizes[2]), kernel.any_layout(heads.size() + 2)}, -1, 1);
  if (kernel.one_in(2)) query = kernel.op("neg", {query});
  Value scores = kernel.op("matmul", {query, right(sizes[2], keys)});
  scores = kernel.op("mul", {scores, kernel.builder().literal(0.25, Float32)});
  // Every so often a whole row is masked. Some rows have a NaN, and some have nothing else.
  const std::vector<std::vector<double>> masks{
      {0, -kInfinity, 1},
      {-kInfinity, -kInfinity, 0, -kInfinity, -95, -kInfinity, kNan, -kInfinity, 2, -kInfinity, -kInfinity,
       -kInfinity, -kInfinity}};
  if (!kernel.one_in(3))
    scores = kernel.op("add", {scores, kernel.input_of({Float32, {queries, keys}}, kernel.one_of(masks))});
  const Value weights =
      kernel.op("softmax", {scores}, {{"axes", Axes{std::ssize(heads) + 1}}, {"safe", kernel.one_in(2)}});
  const Value result = kernel.op("matmul", {weights, right(keys, sizes[3])});
  return kernel.one_in(2) ? kernel.op("add", {result, kernel.input({Float32, {sizes[3]}})}) : result;
}

TEST(Attention, RandomHeadsLengthsAndLayouts) {
  const std::vector<std::pair<Shape, Shape>> heads{{{}, {}}, {{3}, {3}}, {{2, 3}, {2, 1}}, {{2, 2}, {}}};
  for (uint64_t seed = 0; seed < 32; ++seed) {
    KernelCase kernel(seed);
    const auto [query_heads, key_heads] = kernel.one_of(heads);
    const Value result =
        attention(kernel, query_heads, key_heads,
                  {kernel.one_of<int64_t>({1, 7, 49, 101}), kernel.one_of<int64_t>({1, 5, 64, 133}),
                   kernel.one_of<int64_t>({1, 16, 40}), kernel.one_of<int64_t>({1, 24, 64})});
    kernel.expect_as_libtorch(result, kernel.any_layout(kernel.shape(result).size()), 4);
  }
}

/// The lanes of a row's only weight all have one address.
TEST(Attention, GivesEachQueryTheValueOfASingleKey) {
  for (int64_t queries = 1; queries <= 13; queries += 2) {
    KernelCase kernel(queries);
    const Value keys = kernel.input(in_panels(kernel, {4, 16, 1}));
    const Value scores = kernel.op("matmul", {kernel.input({Float32, {4, queries, 16}}), keys});
    const Value weights = kernel.op("softmax", {scores}, {{"axes", Axes{2}}, {"safe", true}});
    kernel.expect_as_libtorch(kernel.op("matmul", {weights, kernel.input(in_panels(kernel, {4, 1, 16}))}));
  }
}

TEST(Attention, TellsAMaskedRowFromOneWithANan) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    KernelCase kernel(seed);
    constexpr int64_t kKeys = 70;
    std::vector<double> mask(4 * kKeys, -kInfinity);
    mask[kKeys + kernel.between(0, kKeys - 1)] = kNan;
    mask[(2 * kKeys) + kernel.between(0, kKeys - 1)] = kInfinity;
    mask[(3 * kKeys) + kernel.between(0, kKeys - 1)] = -1e30;
    const Value product =
        kernel.op("matmul", {kernel.input({Float32, {4, 8}}), kernel.input(in_panels(kernel, {8, kKeys}))});
    const Value scores = kernel.op("add", {product, kernel.input_of({Float32, {4, kKeys}}, mask)});
    const Value weights = kernel.op("softmax", {scores}, {{"axes", Axes{1}}, {"safe", seed < 4}});
    kernel.expect_as_libtorch(kernel.op("matmul", {weights, kernel.input(in_panels(kernel, {kKeys, 8}))}));
  }
}

TEST(Attention, KeepsLargeMatricesOffTheStack) {
  KernelCase kernel(1);
  const Value result = attention(kernel, {2}, {2}, {25, 2048, 16, 16});
  int64_t held = 0;
  const codegen::LoopProgram program = codegen::schedule(kernel.source(result), kernel.target());
  for (const codegen::Buffer& buffer : program.buffers) {
    if (buffer.space == codegen::AddressSpace::Private) held += buffer.bytes();
  }
  const std::string code = codegen::llvm_ir_of(program, kernel.target());
  EXPECT_GT(held, 100000);
  EXPECT_THAT(code, testing::Not(testing::ContainsRegex("alloca \\[[0-9]{5}")));
  kernel.expect_as_libtorch(result, {}, 4);
}

TEST(ThinConvolution, SharesALongLineAmongTasks) {
  KernelCase kernel(1);
  const Value x = kernel.input({Float32, {1, 1, 1, 4003}});
  const Value y =
      kernel.op("conv2d", {x, kernel.input(filters_of(kernel, {16, 1, 1, 10}))}, geometry(3, {0, 2, 0, 2}));
  EXPECT_GE(codegen::schedule(kernel.source(y), kernel.target()).phases.at(0).tasks, 4);
  kernel.expect_as_libtorch(y, kChannelsLast, 3);
}

Value window_chain(KernelCase& kernel, bool has_before, bool has_after) {
  const int64_t wide = kernel.one_of<int64_t>({8, 24, 37});
  const int64_t channels = has_before ? kernel.one_of<int64_t>({3, 16}) : wide;
  const Layout layout = channels == 3 && kernel.one_in(2) ? Layout{} : kChannelsLast;
  Value x = kernel.input(
      {Float32, {kernel.between(1, 2), channels, kernel.between(18, 30), kernel.between(18, 45)}, layout}, -1,
      1);
  if (has_before) {
    const auto taps = kernel.one_of<int64_t>({1, 3});
    const Value filters = kernel.input(filters_of(kernel, {wide, channels, taps, taps}), -0.5, 0.5);
    x = kernel.op("conv2d", {x, filters, kernel.input({Float32, {wide}})},
                  geometry(kernel.between(1, 2), Shape(4, taps / 2)));
    x = kernel.op(kernel.one_in(2) ? OpName("relu") : OpName("silu"), {x});
  }
  const auto taps = kernel.one_of<int64_t>({1, 2, 3, 5});
  Attributes window =
      geometry(kernel.between(1, 3), Shape(4, kernel.between(0, taps / 2)), wide, kernel.between(1, 2));
  if (kernel.one_in(3)) {
    window.set("kernel", Shape{taps, taps});
    window.set("ceil_mode", kernel.one_in(2));
    x = kernel.op("max_pool2d", {x}, window);
  } else {
    x = kernel.op("relu", {kernel.op("conv2d", {x, kernel.input({Float32, {wide, 1, taps, taps}}, -0.5, 0.5)},
                                     window)});
  }
  if (!has_after) return x;
  const Value filters =
      kernel.input(filters_of(kernel, {kernel.one_of<int64_t>({16, 21}), wide, 1, 1}), -0.5, 0.5);
  x = kernel.op("conv2d", {x, filters}, geometry(1, Shape(4, 0)));
  return kernel.op("add", {x, kernel.input({Float32, kernel.shape(x), kChannelsLast})});
}

TEST(WindowChain, RandomGeometryAndNeighbours) {
  for (uint64_t seed = 0; seed < 36; ++seed) {
    KernelCase kernel(seed);
    kernel.expect_as_libtorch(window_chain(kernel, seed % 3 != 0, seed % 3 != 1), kChannelsLast, 20);
  }
}

/// Its scales are powers of two and its filters whole numbers, so that all its arithmetic is exact.
TEST(WindowChain, OfBytesAroundAFloatWindow) {
  const std::vector<Target> targets = micro_kernel_targets();
  for (uint64_t seed = 0; seed < 2 * targets.size(); ++seed) {
    KernelCase kernel(seed, targets[seed % targets.size()]);
    Builder& build = kernel.builder();
    const auto convolved = [&](Value x, int64_t count, int64_t taps) {
      TensorType filters = filters_of(kernel, {count, kernel.shape(x)[1], taps, taps});
      filters.dtype = Int8;
      filters.layout.interleave = 4;
      Attributes attributes = geometry(taps == 1 ? 1 : kernel.between(1, 2), Shape(4, taps / 2));
      attributes.set("wide", true);
      attributes.set("padding_value", kernel.between(1, 255));
      return kernel.op("conv2d", {x, kernel.input(filters, -129, 128)}, attributes);
    };
    const auto wide = kernel.one_of<int64_t>({8, 36});
    const Shape image{1, kernel.one_of<int64_t>({4, 16}), kernel.between(18, 24), kernel.between(18, 45)};
    Value x =
        convolved(kernel.input({UInt8, image, kChannelsLast}, 0, 256), wide, kernel.one_of<int64_t>({1, 3}));
    x = kernel.op("relu", {kernel.op("dequantize", {x, build.literal(0x1p-10, Float32)})});
    x = kernel.op("conv2d", {x, kernel.input_of({Float32, {wide, 1, 3, 3}}, {1, -1, 0, 1})},
                  geometry(kernel.between(1, 2), Shape(4, 1), wide));
    x = kernel.op("quantize", {x, build.literal(1, Float32), build.literal(90, Int32)},
                  {{"dtype", UInt8}, {"min", 0}, {"max", 255}});
    kernel.expect_as_libtorch(seed % 3 == 0 ? x : convolved(x, 21, 1), kChannelsLast);
  }
}

/// What a task finds in its kept memory, and is told of it.
enum class Kept : uint8_t { Nothing, AsLeft, Spoilt };

/// Calls a program's one phase for each task in `order`, on seeded inputs.
std::vector<float> result_in_order(const codegen::LoopProgram& program, codegen::PhaseFunction* phase,
                                   const std::vector<int64_t>& order, Kept kept) {
  using codegen::AddressSpace;
  KernelCase random(0);
  std::vector<Tensor> buffers;
  std::vector<std::byte*> addresses;
  std::span<float> output;
  for (const codegen::Buffer& buffer : program.buffers) {
    buffers.push_back(Tensor::from_values(Float32, {buffer.elements}, numbers(random, buffer.elements)));
    addresses.push_back(buffers.back().data.get());
    if (buffer.space == AddressSpace::Output) output = buffers.back().elements<float>();
  }
  int64_t previous = -1;
  for (const int64_t task : order) {
    for (size_t index = 0; index < buffers.size(); ++index) {
      const AddressSpace space = program.buffers[index].space;
      if (space == AddressSpace::Private || (space == AddressSpace::Kept && kept != Kept::AsLeft))
        std::ranges::generate(buffers[index].elements<float>(), [&] { return random.between(1, 99); });
    }
    phase(addresses.data(), task, task + 1, previous);
    if (kept != Kept::Nothing) previous = task;
  }
  return {output.begin(), output.end()};
}

void expect_one_result_in_any_order(KernelCase& kernel, const codegen::LoopProgram& program) {
  codegen::Jit jit(kernel.target());
  codegen::PhaseFunction* phase = jit.load(program).at(0);
  std::vector<int64_t> order(program.phases.at(0).tasks);
  std::iota(order.begin(), order.end(), 0);
  const std::vector<float> expected = result_in_order(program, phase, order, Kept::Nothing);
  EXPECT_FALSE(result_in_order(program, phase, order, Kept::Spoilt) == expected) << "it reuses nothing";
  EXPECT_TRUE(result_in_order(program, phase, order, Kept::AsLeft) == expected);
  for (int64_t swap = 0; swap <= std::ssize(order) / 4; ++swap)
    std::swap(order[swap * 4 % order.size()], order[kernel.between(0, std::ssize(order) - 1)]);
  EXPECT_TRUE(result_in_order(program, phase, order, Kept::AsLeft) == expected);
}

TEST(KeptMemory, OfAWindowChainGivesOneResultInAnyOrderOfTasks) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    KernelCase kernel(seed);
    Target target = kernel.target();
    target.threads = seed < 4 ? 2 : 64;
    const Value x = kernel.input({Float32, {2, 16, 20, 24}, kChannelsLast});
    const Value wide =
        kernel.op("conv2d", {x, kernel.input(filters_of(kernel, {24, 16, 1, 1}))}, geometry(1, Shape(4, 0)));
    const auto taps = kernel.one_of<int64_t>({3, 5});
    const Value result =
        kernel.op("conv2d", {wide, kernel.input({Float32, {24, 1, taps, taps}})},
                  geometry(kernel.between(1, 2), Shape(4, taps / 2), 24, kernel.between(1, 2)));
    expect_one_result_in_any_order(kernel, codegen::schedule(kernel.source(result, kChannelsLast), target));
  }
}

TEST(KeptMemory, OfWinogradGivesOneResultInAnyOrderOfTasks) {
  for (const Method& method : kMethods) {
    KernelCase kernel(0);
    const Value x = kernel.input({Float32, {1, 32, 14, 14}, kChannelsLast});
    const Value y = winograd(kernel, x, numbers(kernel, int64_t{32} * 9 * 256), method, {1, 1, 1, 1});
    KernelSource source = kernel.source(y, kChannelsLast);
    Target target = kernel.target();
    target.threads = 4;
    const std::vector<ScheduleChoice> cuts = codegen::schedule(source, target).candidates.at("blocks");
    const auto both_ways =
        std::ranges::find_if(cuts, [](const ScheduleChoice& cut) { return cut[0] > 1 && cut[1] > 1; });
    ASSERT_NE(both_ways, cuts.end());
    source.plan.choices["blocks"] = *both_ways;
    expect_one_result_in_any_order(kernel, codegen::schedule(source, target));
  }
}

/// These processors may not be here, so their code is made and read, and not run.
TEST(OtherProcessors, GetTheirOwnVectorInstructions) {
  codegen::enable_other_processors();
  struct Processor {
    size_t widths;
    const char* name;
    const char* triple;
    const char* multiply_add;
  };
  for (const auto& [widths, name, triple, multiply_add] :
       {Processor{kAvx512Widths, "skylake-avx512", "x86_64-unknown-linux-gnu",
                  "vfmadd[0-9]+ps[^\n]*zmm2[0-9]"},
        Processor{kNeonWidths, "neoverse-n1", "aarch64-unknown-linux-gnu", "fmla\tv[0-9]+\\.4s"}}) {
    for (int kind = 0; kind < 3; ++kind) {
      KernelCase kernel(widths);
      Value result;
      if (kind == 0) result = attention(kernel, {2}, {2}, {48, 64, 64, 64});
      if (kind == 1) result = window_chain(kernel, true, true);
      if (kind == 2)
        result = winograd(kernel, kernel.input({Float32, {1, 16, 12, 16}, kChannelsLast}),
                          numbers(kernel, int64_t{64} * 16 * 9), kLarge, {1, 1, 1, 1});
      Target target = kernel.target();
      target.name = name;
      EXPECT_THAT(codegen::assembly_of(codegen::schedule(kernel.source(result), target), target, triple),
                  testing::ContainsRegex(multiply_add))
          << name << ", kind " << kind;
    }
  }
}

}  // namespace
}  // namespace spanlight::test
