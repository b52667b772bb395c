// Cases for what only a GPU's schedules do, against LibTorch. They run on OpenCL, and on the stand-in for
// CUDA.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <limits>

#include "codegen/schedule/gpu/schedule.h"
#include "tests/codegen/kernel_case.h"
#include "tests/codegen/test_device.h"

namespace spanlight::test {
namespace {

using enum DType;
using testing::Contains;
using testing::HasSubstr;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
const Layout kChannelsLast = Layout::permuted({0, 2, 3, 1});
const Layout kAlongSum = Layout::permuted({1, 0});

Target target_of(uint64_t seed) { return open_test_device(seed, {})->target(); }

codegen::LoopProgram scheduled(uint64_t seed, const KernelCase& kernel, Value output,
                               const Layout& layout = {}) {
  return codegen::schedule_for_gpu(kernel.source(output, layout), target_of(seed));
}

Value operand(KernelCase& kernel, const TensorType& type) {
  if (type.dtype == UInt8) return kernel.input(type, 0, 256);
  return type.dtype == Int8 ? kernel.input(type, -129, 128) : kernel.input(type, -1, 1);
}

DType right_for(DType left) { return left == UInt8 ? Int8 : left; }

/// PoCL takes a second to compile each, and has no tensor cores to tell the dtypes apart.
bool is_thorough(uint64_t seed) { return target_of(seed).has_warps; }

TEST(GpuCases, EveryTilingOfEveryDtype) {
  for (const uint64_t seed : {0, 1}) {
    for (const DType dtype : {Float32, BFloat16, Float16, UInt8, Int8}) {
      if (!is_thorough(seed) && (dtype != Float32 || seed == 0)) continue;
      KernelCase kernel(seed);
      const Value left = operand(kernel, {dtype, {seed == 0 ? 37 : 250, 208}});
      const Value right = operand(kernel, {right_for(dtype), {208, seed == 0 ? 44 : 122}, kAlongSum});
      const Value result = kernel.op("matmul", {left, right}, {{"wide", true}});
      const codegen::LoopProgram program = scheduled(seed, kernel, result);
      const Target target = target_of(seed);
      const bool has_mma = dtype == BFloat16 ? target.has_bfloat16_mma : dtype != Float32 && target.has_mma;
      EXPECT_EQ(program.micro_kernel, has_mma ? MicroKernel::Mma : MicroKernel::Fma);
      std::vector<ScheduleChoice> tiles = program.candidates.at("tile");
      if (dtype == Int8 || !is_thorough(seed)) tiles.resize(2);
      for (const ScheduleChoice& tile : tiles) kernel.expect_as_libtorch(result, {}, 8, {{"tile", tile}});
    }
  }
}

TEST(GpuCases, LongSumsGoInSlicesAndThroughEveryStage) {
  int64_t most_slices = 0;
  int64_t most_stages = 0;
  const uint64_t seed = is_thorough(0) ? 0 : 1;
  for (const DType dtype : {Float32, BFloat16}) {
    for (const int64_t depth : {1800, 1799}) {
      KernelCase kernel(seed);
      const Value result = kernel.op(
          "matmul", {operand(kernel, {dtype, {30, depth}}), operand(kernel, {dtype, {depth, 28}, kAlongSum})},
          {{"wide", true}});
      std::vector<ScheduleChoice> tiles = scheduled(seed, kernel, result).candidates.at("tile");
      if (!is_thorough(seed)) tiles.resize(1);
      for (const ScheduleChoice& tile : tiles) {
        most_slices = std::max(most_slices, tile.at(5));
        most_stages = std::max(most_stages, tile.at(7));
        kernel.expect_as_libtorch(result, {}, 30, {{"tile", tile}});
      }
    }
  }
  EXPECT_GT(most_slices, 1);
  EXPECT_EQ(most_stages > 2, target_of(seed).has_async_copies);
}

TEST(GpuCases, Tf32RoundsAlikeWithAndWithoutTensorCores) {
  for (const uint64_t seed : {0, 1}) {
    for (const int64_t rows : {1, 40}) {
      KernelCase kernel(seed);
      std::vector<double> values(rows * 72);
      for (double& value : values) value = static_cast<double>(kernel.between(-99999, 99999)) / 65536;
      if (rows > 1) values[80] = std::bit_cast<float>(0x7fffffff);
      const Value left = kernel.input_of({Float32, {rows, 72}}, values);
      const Value result =
          kernel.op("matmul", {left, operand(kernel, {Float32, {72, 36}, kAlongSum})}, {{"tf32", true}});
      EXPECT_EQ(scheduled(seed, kernel, result).micro_kernel == MicroKernel::Mma,
                rows > 1 && target_of(seed).has_tf32_mma);
      kernel.expect_as_libtorch(result, {}, 4);
    }
  }
}

TEST(GpuCases, AConvolutionOfFewPixelsSplitsItsSum) {
  for (const DType dtype : {Float32, BFloat16, UInt8}) {
    const uint64_t seed = is_thorough(0) ? 0 : 1;
    KernelCase kernel(seed);
    const Value x = operand(kernel, {dtype, {1, 160, 5, 4}, kChannelsLast});
    const Value weight = operand(kernel, {right_for(dtype), {40, 160, 3, 3}, kChannelsLast});
    Attributes attributes{{"stride", Shape{1, 1}},
                          {"padding", Shape{1, 1, 1, 1}},
                          {"dilation", Shape{1, 1}},
                          {"groups", 1},
                          {"wide", true}};
    if (dtype == UInt8) attributes.set("padding_value", 131);
    const Value result = kernel.op("relu", {kernel.op("conv2d", {x, weight}, attributes)});
    EXPECT_THAT(scheduled(seed, kernel, result, kChannelsLast).description, Contains(HasSubstr("is split")));
    kernel.expect_as_libtorch(result, kChannelsLast, 20);
  }
}

TEST(GpuCases, OneRowTakesWideRunsOfItsWeight) {
  for (const DType dtype : {Float32, BFloat16, Int8}) {
    KernelCase kernel(1);
    const Value weight = operand(kernel, {dtype, {1040, 70}, kAlongSum});
    const Value result = kernel.op("matmul", {kernel.input({Float32, {1, 1040}}), weight});
    kernel.expect_as_libtorch(result, {}, dtype == Int8 ? 2000 : 20);
  }
}

enum class Masking : uint8_t { None, Causal, CausalByLowest, Odd };

Value masked(KernelCase& kernel, Value scores, Masking masking) {
  const int64_t queries = kernel.shape(scores).end()[-2];
  const int64_t keys = kernel.shape(scores).back();
  std::vector<double> mask;
  for (int64_t index = 0; index < queries * keys; ++index) {
    const int64_t query = index / keys;
    const bool is_seen = index % keys <= query && query != 3;
    if (masking == Masking::Causal) mask.push_back(is_seen ? 1 : 0);
    if (masking == Masking::CausalByLowest)
      mask.push_back(is_seen ? 0 : std::numeric_limits<float>::lowest());
    if (masking == Masking::Odd) mask.push_back(query % 5 == 0 || index % keys < 40 ? -kInfinity : 0.5);
  }
  if (masking == Masking::None) return scores;
  if (masking == Masking::Odd) mask[5 * keys] = mask[(6 * keys) + 1] = std::nan("");
  if (masking != Masking::Causal)
    return kernel.op("add", {scores, kernel.input_of({Float32, {queries, keys}}, mask)});
  return kernel.op("where", {kernel.input_of({Bool, {queries, keys}}, mask), scores,
                             kernel.builder().literal(-kInfinity, Float32)});
}

/// `sizes` are those of queries, keys, a query and a value. Two heads share their keys and values.
Value attention(KernelCase& kernel, DType dtype, const Shape& sizes, Masking masking, bool is_safe) {
  const Attributes wide{{"wide", true}};
  Value queries = operand(kernel, {dtype, {2, sizes[0], sizes[2]}});
  if (is_safe) queries = kernel.op("neg", {queries});
  const Value keys = operand(kernel, {dtype, {sizes[2], sizes[1]}, kAlongSum});
  const Value scores =
      kernel.op("mul", {kernel.op("matmul", {queries, keys}, wide), kernel.builder().literal(0.5, Float32)});
  const Value weights =
      kernel.op("softmax", {masked(kernel, scores, masking)}, {{"axes", Axes{2}}, {"safe", is_safe}});
  const Value values = operand(kernel, {dtype, {sizes[1], sizes[3]}});
  return kernel.builder().cast(kernel.op("matmul", {kernel.builder().cast(weights, dtype), values}, wide),
                               dtype);
}

TEST(GpuCases, AttentionInEveryWayAndUnderEveryMask) {
  for (const DType dtype : {Float32, BFloat16, Float16}) {
    const uint64_t seed = dtype == Float16 || !is_thorough(0) ? 1 : 0;
    for (const Masking masking : {Masking::None, Masking::Causal, Masking::CausalByLowest, Masking::Odd}) {
      if (!is_thorough(seed) && (dtype == Float32) == (masking == Masking::None)) continue;
      KernelCase kernel(seed);
      const Shape sizes = masking == Masking::Causal ? Shape{70, 96, 32, 32} : Shape{41, 75, 20, 37};
      const Value result = attention(kernel, dtype, sizes, masking, masking != Masking::None);
      std::vector<ScheduleChoice> ways = scheduled(seed, kernel, result).candidates.at("block");
      ASSERT_GE(ways.size(), 3U);
      if (!is_thorough(seed)) ways = {masking == Masking::Odd ? ways.front() : ways.back()};
      for (const ScheduleChoice& way : ways) kernel.expect_as_libtorch(result, {}, 2, {{"block", way}});
    }
  }
}

TEST(GpuCases, UnrolledLookupsShareOneRecordOfFaults) {
  KernelCase kernel(1);
  const Value rows =
      kernel.op("gather", {kernel.input({Float32, {9, 512}}), kernel.input({Int64, {256}}, 0, 9)},
                {{"axis", 0}, {"wrap", false}});
  EXPECT_EQ(scheduled(1, kernel, rows).checks.size(), 1U);
}

TEST(GpuCases, AttentionOfOneQueryGoesApart) {
  for (const uint64_t seed : {0, 2}) {
    KernelCase kernel(seed);
    const Value result = attention(kernel, Float32, {1, 130, 16, 16}, Masking::None, true);
    EXPECT_EQ(scheduled(seed, kernel, result).choices.at("block"), ScheduleChoice{0});
    kernel.expect_as_libtorch(result, {}, 2);
  }
}

TEST(GpuCases, AScatterOfManyIndicesKeepsTheirOrder) {
  for (const auto& [combine, picks_both] : {std::pair{"add", true}, {"replace", true}, {"add", false}}) {
    KernelCase kernel(1);
    std::vector<Value> operands{kernel.input({Float32, {9, 6}}), kernel.input({Float32, {50, 6}}),
                                kernel.input({Int64, picks_both ? Shape{50, 6} : Shape{50}}, -8, 8)};
    if (picks_both) operands.push_back(kernel.input_of({Int64, {6}}, {0, 1, 2, 3, 4, 5}));
    const Value result = kernel.op("scatter", operands, {{"axis", 0}, {"wrap", true}, {"combine", combine}});
    for (const codegen::Phase& phase : scheduled(1, kernel, result).phases)
      EXPECT_GE(phase.tasks * phase.group_size, 50);
    kernel.expect_as_libtorch(result, {}, 0);
  }
}

TEST(GpuCases, AMapThatTransposesGoesBySquares) {
  for (const DType dtype : {Float32, BFloat16, Int64}) {
    KernelCase kernel(1);
    const Value x = kernel.input({dtype, {3, 70, 9, 11}, kChannelsLast}, -99, 99);
    const Value result = kernel.op("relayout", {kernel.op("add", {x, kernel.input({dtype, {70, 1, 1}})})});
    EXPECT_THAT(scheduled(1, kernel, result).description, Contains(HasSubstr("squares")));
    EXPECT_THAT(scheduled(1, kernel, result, kChannelsLast).description, Not(Contains(HasSubstr("squares"))));
    kernel.expect_as_libtorch(result);
  }
}

}  // namespace
}  // namespace spanlight::test
