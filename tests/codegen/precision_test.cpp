// Products of narrow operands, and the conversions around them, against LibTorch. Integer sums must be exact.
#include <gtest/gtest.h>

#include <limits>

#include "core/target/micro_kernels.h"
#include "tests/codegen/kernel_case.h"

namespace spanlight::test {
namespace {

using enum DType;

const Layout kChannelsLast = Layout::permuted({0, 2, 3, 1});

/// Makes so many cases on each micro-kernel.
template <typename Body>
void for_each_case(uint64_t rounds, const Body& body) {
  const std::vector<Target> targets = micro_kernel_targets();
  for (uint64_t seed = 0; seed < rounds * targets.size(); ++seed) {
    KernelCase kernel(seed, targets[seed % targets.size()]);
    SCOPED_TRACE(
        cat(vector_micro_kernel(kernel.target(), 2), " and ", vector_micro_kernel(kernel.target(), 4)));
    body(kernel);
  }
}

struct Operands {
  DType left;
  DType right;

  DType sums() const { return is_float(left) ? Float32 : Int32; }
  int64_t word() const { return interleave_for(left, right); }
};

constexpr Operands kBytes{UInt8, Int8};
constexpr Operands kPairs{BFloat16, BFloat16};

Operands any_unpaired(KernelCase& kernel) {
  return kernel.one_of<Operands>(
      {{Float32, Float16}, {Float32, BFloat16}, {Float32, Int8}, {Float16, Float16}, {Int8, Int8}});
}

/// Codes fill their dtype's range.
Value operand(KernelCase& kernel, const TensorType& type) {
  if (type.dtype == UInt8) return kernel.input(type, 0, 256);
  return type.dtype == Int8 ? kernel.input(type, -129, 128) : kernel.input(type);
}

/// The rounding error of a sum of `terms` products, in units of the tolerance.
double error_of(const Operands& dtypes, int64_t terms) {
  return (1 + (static_cast<double>(terms) / 8)) * (dtypes.right == Int8 ? 64 : 1);
}

TensorType panels(const KernelCase& kernel, const Operands& dtypes, const Shape& shape, int64_t interleave) {
  TensorType type{dtypes.right, shape};
  type.layout = {type.order(), panel_width(kernel.target(), dtypes.sums(), shape.back()), type.rank() - 2,
                 interleave};
  return type;
}

TensorType filters(const KernelCase& kernel, const Operands& dtypes, const Shape& shape, int64_t interleave) {
  return {dtypes.right,
          shape,
          {{2, 3, 1, 0}, panel_width(kernel.target(), dtypes.sums(), shape[0]), 0, interleave}};
}

Attributes geometry(int64_t stride, const Shape& padding, int64_t dilation = 1, int64_t groups = 1) {
  return {{"stride", Shape{stride, stride}},
          {"padding", padding},
          {"dilation", Shape{dilation, dilation}},
          {"groups", groups},
          {"wide", true}};
}

/// Its scales are powers of two, so that no code of the result depends on rounding.
Value requantized(KernelCase& kernel, Value sums, const Shape& by_column) {
  Builder& build = kernel.builder();
  const Value scales = kernel.input_of({Float32, by_column}, {0x1p-10, 0x1p-11, 0x1p-12});
  const Value floats = kernel.op("dequantize", {sums, scales, kernel.input({Int32, by_column}, -5000, 5000)});
  return kernel.op("quantize", {floats, build.literal(0.5, Float32), build.literal(100, Int32)},
                   {{"dtype", UInt8}, {"min", 0}, {"max", 255}});
}

Value with_epilogue(KernelCase& kernel, Value sums, const Shape& by_column) {
  if (kernel.one_in(2)) return sums;
  if (kernel.builder().dtype(sums) == Int32) return requantized(kernel, sums, by_column);
  const Value result = kernel.op("relu", {kernel.op("add", {sums, kernel.input({Float32, by_column})})});
  return kernel.one_in(2) ? kernel.builder().cast(result, BFloat16) : result;
}

void expect_right_matmul(KernelCase& kernel, const Operands& dtypes, int64_t interleave) {
  auto [left, right] = kernel.one_of<std::pair<Shape, Shape>>({{{}, {}}, {{}, {}}, {{3}, {}}, {{2, 1}, {3}}});
  const int64_t depth = interleave * kernel.one_of<int64_t>({1, 3, 16, 37, 130});
  const auto columns = kernel.one_of<int64_t>({1, 5, 16, 24, 65, 128});
  left.insert(left.end(), {kernel.one_of<int64_t>({1, 2, 7, 32, 49}), depth});
  right.insert(right.end(), {depth, columns});
  const Value a =
      operand(kernel, {dtypes.left, left, interleave > 1 ? Layout{} : kernel.any_layout(left.size())});
  const bool is_packed = interleave > 1 || !kernel.one_in(4);
  const Value b = operand(
      kernel, is_packed ? panels(kernel, dtypes, right, interleave) : TensorType{dtypes.right, right});
  const Value result = with_epilogue(kernel, kernel.op("matmul", {a, b}, {{"wide", true}}), {columns});
  const bool is_narrow = kernel.builder().dtype(result) == BFloat16;
  kernel.expect_as_libtorch(result, {}, is_narrow ? 1 : error_of(dtypes, depth));
}

void expect_right_convolution(KernelCase& kernel, const Operands& dtypes, int64_t interleave) {
  // One word of channels is an image's colours, which have a schedule of their own.
  const int64_t channels = interleave * kernel.one_of<int64_t>({1, 1, 3, 8, 17});
  const auto count = kernel.one_of<int64_t>({1, 6, 16, 40, 70});
  const auto taps = kernel.one_of<int64_t>({1, 3, 3, 7});
  const int64_t dilation = kernel.one_in(4) ? 2 : 1;
  const int64_t reach = (taps - 1) * dilation;
  Shape padding(4);
  if (!kernel.one_in(4)) {
    for (int64_t& side : padding) side = kernel.between(0, 3);
  }
  Attributes attributes = geometry(kernel.between(1, 2), padding, dilation);
  if (dtypes.left == UInt8 && !kernel.one_in(3)) attributes.set("padding_value", kernel.between(1, 255));
  const Shape image{kernel.between(1, 2), channels, reach + kernel.between(1, 6),
                    reach + kernel.between(1, 30)};
  const bool is_in_planes = interleave == 1 && kernel.one_in(3);
  const Value x = operand(kernel, {dtypes.left, image, is_in_planes ? Layout{} : kChannelsLast});
  const Value weight = operand(kernel, filters(kernel, dtypes, {count, channels, taps, taps}, interleave));
  const Value result = with_epilogue(kernel, kernel.op("conv2d", {x, weight}, attributes), {count, 1, 1});
  const bool is_narrow = kernel.builder().dtype(result) == BFloat16;
  kernel.expect_as_libtorch(result, kChannelsLast, is_narrow ? 1 : error_of(dtypes, channels * taps * taps));
}

TEST(NarrowMatmul, InterleavedBytes) {
  for_each_case(3, [](KernelCase& kernel) { expect_right_matmul(kernel, kBytes, kBytes.word()); });
}

TEST(NarrowMatmul, InterleavedPairs) {
  for_each_case(3, [](KernelCase& kernel) { expect_right_matmul(kernel, kPairs, kPairs.word()); });
}

TEST(NarrowMatmul, OneElementAtATime) {
  for_each_case(1, [](KernelCase& kernel) {
    expect_right_matmul(kernel, kernel.one_of<Operands>({kBytes, kPairs}), 1);
  });
  for_each_case(3, [](KernelCase& kernel) { expect_right_matmul(kernel, any_unpaired(kernel), 1); });
}

/// Two products of 255 and -128 do not fit the 16 bits in which vpmaddubsw would add them.
TEST(NarrowMatmul, ExtremeCodesDoNotSaturate) {
  for_each_case(1, [](KernelCase& kernel) {
    constexpr int64_t kDepth = 4100;
    const Value a = kernel.input_of({UInt8, {3, kDepth}}, {255});
    const Value b = kernel.input_of(panels(kernel, kBytes, {kDepth, 18}, kBytes.word()), {-128, 127});
    kernel.expect_as_libtorch(kernel.op("matmul", {a, b}, {{"wide", true}}));
  });
}

TEST(NarrowConvolution, InterleavedBytes) {
  for_each_case(4, [](KernelCase& kernel) { expect_right_convolution(kernel, kBytes, kBytes.word()); });
}

TEST(NarrowConvolution, InterleavedPairs) {
  for_each_case(3, [](KernelCase& kernel) { expect_right_convolution(kernel, kPairs, kPairs.word()); });
}

/// A group is one panel or several, and the last vector of the last one would reach past the filters.
TEST(NarrowConvolution, GroupsWhosePanelsEndWithinAVector) {
  for_each_case(3, [](KernelCase& kernel) {
    const auto dtypes = kernel.one_of<Operands>({kBytes, kPairs, {Float32, Float32}});
    const int64_t lanes = kernel.target().lanes(Float32);
    const int64_t panel = lanes == 16 ? kernel.one_of<int64_t>({8, 24, 40, 44, 56}) : 8;
    const int64_t groups = kernel.between(2, 3);
    const int64_t count = groups * panel * (panel == 8 ? 3 : kernel.between(1, 2) * (panel % 8 == 0 ? 1 : 2));
    const int64_t channels = 4 * kernel.between(1, 6);
    Attributes attributes = geometry(kernel.between(1, 2), {1, 1, 1, 1}, 1, groups);
    if (dtypes.left == UInt8) attributes.set("padding_value", kernel.between(0, 255));
    const Value x = operand(kernel, {dtypes.left, {2, groups * channels, 5, 9}, kChannelsLast});
    const Value weight =
        operand(kernel, {dtypes.right, {count, channels, 3, 3}, {{2, 3, 1, 0}, panel, 0, dtypes.word()}});
    kernel.expect_as_libtorch(kernel.op("conv2d", {x, weight}, attributes), kChannelsLast,
                              error_of(dtypes, channels * 9));
  });
}

TEST(NarrowConvolution, OneElementAtATime) {
  for_each_case(2, [](KernelCase& kernel) {
    expect_right_convolution(kernel, kernel.one_of<Operands>({kBytes, kBytes, kPairs}), 1);
  });
  for_each_case(1, [](KernelCase& kernel) { expect_right_convolution(kernel, any_unpaired(kernel), 1); });
}

TEST(PackedMatmul, FourAndEightBitsWithAndWithoutZeroPoints) {
  for_each_case(3, [](KernelCase& kernel) {
    const auto bits = kernel.one_of<int64_t>({4, 8});
    const auto groups = kernel.one_of<int64_t>({1, 2, 5});
    const int64_t depth = groups * kernel.one_of<int64_t>({8, 32, 96});
    const auto columns = kernel.one_of<int64_t>({1, 7, 16, 40, 130});
    Shape left{kernel.one_of<int64_t>({1, 2, 7, 33}), depth};
    if (kernel.one_in(3)) left.insert(left.begin(), 2);
    const auto packed = [&](DType dtype, int64_t rows) {
      return panels(kernel, {Float32, dtype}, {rows, columns}, 1);
    };
    std::vector<Value> operands{
        kernel.input({Float32, left}), kernel.input(packed(Int32, depth * bits / 32), -0x1p31, 0x1p31),
        kernel.input(packed(kernel.one_of<DType>({Float32, BFloat16, Float16}), groups), -1, 1)};
    if (kernel.one_in(2))
      operands.push_back(kernel.input(packed(kernel.one_of<DType>({Int8, Int32}), groups), -8, 8));
    const Value sums = kernel.op("packed_matmul", operands, {{"bits", bits}});
    const Value result =
        kernel.one_in(2) ? kernel.op("add", {sums, kernel.input({Float32, {columns}})}) : sums;
    kernel.expect_as_libtorch(result, {}, error_of({Float32, bits == 8 ? Int8 : Float32}, 4 * depth));
  });
}

TEST(Quantize, RoundsTiesToEvenAndClamps) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (uint64_t seed = 0; seed < 4; ++seed) {
    KernelCase kernel(seed);
    const std::vector<double> numbers{
        0.25, 0.75, 1.25,      -0.25,      -0.75,
        3e9,  -3e9, kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN()};
    const std::vector<int64_t> codes{10, 12, 12, 10, 8, 250, 3, 250, 3, 3};
    const Value x = kernel.input_of({Float32, {37}}, numbers);
    Builder& build = kernel.builder();
    const Tensor result =
        kernel.run(kernel.op("quantize", {x, build.literal(0.5, Float32), build.literal(10, Int32)},
                             {{"dtype", UInt8}, {"min", 3}, {"max", 250}}));
    for (int64_t index = 0; index < result.type.elements(); ++index)
      EXPECT_EQ(result.integer(index), codes[index % codes.size()]) << seed << ", " << index;
  }
}

TEST(Quantize, AndDequantizeAlongAnyAxis) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    KernelCase kernel(seed);
    const Shape shape{kernel.between(1, 4), kernel.between(1, 20), kernel.between(1, 70)};
    Shape by_axis(3, 1);
    const int64_t axis = kernel.between(0, 2);
    by_axis[axis] = shape[axis];
    const auto code = kernel.one_of<DType>({UInt8, Int8, Int16});
    const TensorType type{seed % 2 == 0 ? kernel.one_of<DType>({Float32, BFloat16, Float16}) : code, shape,
                          kernel.any_layout(3)};
    std::vector<Value> operands{operand(kernel, type),
                                kernel.input_of({Float32, by_axis}, {0x1p-7, 0x1p-5, 0x1p-6})};
    if (kernel.one_in(2)) operands.push_back(kernel.input({Int32, by_axis}, -9, 100));
    const int64_t least = code == UInt8 ? 0 : -128;
    const Value result =
        is_float(type.dtype)
            ? kernel.op("quantize", operands, {{"dtype", code}, {"min", least}, {"max", least + 255}})
            : kernel.op("dequantize", operands);
    kernel.expect_as_libtorch(result, kernel.any_layout(3));
  }
}

TEST(Packing, IntoInterleavedPanels) {
  for_each_case(2, [](KernelCase& kernel) {
    const auto dtypes = kernel.one_of<Operands>({kBytes, kPairs});
    const int64_t depth = dtypes.word() * kernel.one_of<int64_t>({1, 5, 16});
    const auto columns = kernel.one_of<int64_t>({1, 16, 37, 130});
    const TensorType packed = kernel.one_in(2)
                                  ? panels(kernel, dtypes, {2, depth, columns}, dtypes.word())
                                  : filters(kernel, dtypes, {columns, depth, 3, 2}, dtypes.word());
    const Value x = kernel.input({Float32, packed.shape, kernel.any_layout(packed.rank())}, -100, 100);
    kernel.expect_as_libtorch(kernel.builder().cast(x, packed.dtype), packed.layout, 0);
  });
}

}  // namespace
}  // namespace spanlight::test
