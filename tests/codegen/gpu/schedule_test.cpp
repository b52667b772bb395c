// What only a GPU's schedules have: tiles, teams, several launches, constant memory and limits.
#include "codegen/schedule/gpu/schedule.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "codegen/opencl/source.h"
#include "tests/codegen/gpu/targets.h"
#include "tests/codegen/kernel_case.h"
#include "tests/support/error_of.h"

namespace spanlight::test {
namespace {

using enum DType;
using codegen::AddressSpace;
using codegen::LoopProgram;
using testing::HasSubstr;
using testing::Not;

// Seeds that are always sampled, and the GPU that each picks.
constexpr uint64_t kOnLargeGpu = 1;
constexpr uint64_t kOnTinyGpu = 2;

int64_t bytes_in(const LoopProgram& program, const codegen::Phase& phase, AddressSpace space) {
  int64_t bytes = 0;
  for (const size_t number : buffers_used(program, phase)) {
    if (program.buffers[number].space == space) bytes += program.buffers[number].bytes();
  }
  return bytes;
}

LoopProgram scheduled(const KernelCase& kernel, Value output, const Target& target) {
  return codegen::schedule_for_gpu(kernel.source(output), target);
}

TEST(GpuProduct, LargeTilesWithRaggedEdgesAndAnEpilogue) {
  KernelCase kernel(kOnLargeGpu);
  const Value left = kernel.input({Float32, {10, 250, 19}});
  const Value right = kernel.input({Float32, {10, 19, 243}, Layout::permuted({0, 2, 1})});
  const Value product = kernel.op("matmul", {left, right});
  const Value result = kernel.op("relu", {kernel.op("add", {product, kernel.input({Float32, {243}})})});
  const auto sums_of = [](const ScheduleChoice& tile) { return tile[0] * tile[1] * tile[2] * tile[3]; };
  const ScheduleChoice largest =
      std::ranges::max(scheduled(kernel, result, kLargeGpu).candidates.at("tile"), {}, sums_of);
  EXPECT_EQ(sums_of(largest), 128 * 128);
  kernel.expect_as_libtorch(result, {}, 4, {{"tile", largest}});
}

TEST(GpuProduct, GroupedConvolutionWithPadding) {
  for (const uint64_t seed : {kOnLargeGpu, kOnTinyGpu}) {
    KernelCase kernel(seed);
    const Layout channels_last = Layout::permuted({0, 2, 3, 1});
    const Value x = kernel.input({Float32, {2, 10, 13, 11}, channels_last});
    const Value weight = kernel.input({Float32, {42, 5, 3, 2}, Layout::permuted({2, 3, 1, 0})});
    const Value result = kernel.op(
        "conv2d", {x, weight, kernel.input({Float32, {42}})},
        {{"stride", Shape{2, 1}}, {"padding", Shape{1, 2, 0, 1}}, {"dilation", Shape{1, 2}}, {"groups", 2}});
    kernel.expect_as_libtorch(result, channels_last, 5);
  }
}

TEST(GpuReduce, FewLongRowsAreSharedByManyGroups) {
  for (const auto& [name, axis] : {std::pair<const char*, int64_t>{"softmax", 1}, {"argmax", 0}}) {
    KernelCase kernel(kOnLargeGpu);
    const Value x = kernel.input({Float32, axis == 1 ? Shape{3, 50021} : Shape{50021, 3}});
    const Value result = kernel.op(name, {x}, {{"axes", Axes{axis}}, {"safe", false}, {"keep", false}});
    EXPECT_EQ(scheduled(kernel, result, kLargeGpu).phases.size(), 3);
    kernel.expect_as_libtorch(result, {}, 1e-4);
  }
}

TEST(GpuReduce, ALayerNormOfLongRowsTakesALaunchForEachPass) {
  KernelCase kernel(kOnLargeGpu);
  const Value x = kernel.input({Float32, {3, 50021}}, 1, 3);
  const Value result =
      kernel.op("layer_norm", {x, kernel.input({Float32, {50021}}), kernel.input({Float32, {1}})},
                {{"axes", Axes{1}}, {"epsilon", 1e-5}});
  EXPECT_EQ(scheduled(kernel, result, kLargeGpu).phases.size(), 3);
  kernel.expect_as_libtorch(result, {}, 4);
}

TEST(GpuSort, MergesOverSeveralLaunches) {
  KernelCase kernel(kOnLargeGpu);
  const Value x = kernel.input({Int32, {4500, 2}}, -500, 500);
  const Value result = kernel.op("argsort", {x}, {{"axis", 0}, {"descending", true}});
  EXPECT_EQ(scheduled(kernel, result, kLargeGpu).phases.size(), 3);
  kernel.expect_as_libtorch(result);
}

TEST(GpuMap, AConcatenationOfMoreBuffersThanALaunchTakes) {
  KernelCase kernel(kOnTinyGpu);
  std::vector<Value> parts(45);
  for (Value& part : parts) part = kernel.input({Float32, {3, kernel.between(1, 3), 5}});
  const Value result = kernel.op("concat", parts, {{"axis", 1}});
  EXPECT_GT(scheduled(kernel, result, kTinyGpu).phases.size(), 1);
  kernel.expect_as_libtorch(result);
}

TEST(GpuMap, Float16RoundsAsLibTorchAtEveryMagnitude) {
  std::vector<double> values{0, NAN, INFINITY, 65519.9, 65520, 0x1p-25, 0x1.000002p-25, 0x1.ffep-15};
  for (int exponent = -27; exponent < 18; ++exponent) {
    for (const double quarters : {0, 1, 2, 3, 6, 4094})
      values.push_back(-std::ldexp(1 + (quarters / 4096), exponent));
  }
  KernelCase kernel(kOnLargeGpu);
  const Value narrow =
      kernel.builder().cast(kernel.input_of({Float32, {std::ssize(values)}}, values), Float16);
  kernel.expect_as_libtorch(kernel.builder().cast(narrow, Float64), {}, 0);
}

TEST(GpuLimits, EveryLaunchKeepsWithinThem) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    KernelCase kernel(seed);
    const Target target{.group_size = kernel.between(1, 300), .local_bytes = kernel.between(0, 9000)};
    const DType dtype = kernel.one_of<DType>({Float32, Float64});
    const Value x = kernel.builder().input("x", {dtype, {kernel.between(1, 900), kernel.between(1, 900)}});
    const Value weight =
        kernel.builder().input("weight", {dtype, {kernel.shape(x)[1], kernel.between(1, 900)}});
    const Attributes rows{{"axes", Axes{kernel.between(0, 1)}}, {"keep", false}, {"correction", 0}};
    const Value result = seed % 2 == 0
                             ? kernel.op("matmul", {x, weight})
                             : kernel.op(seed % 4 == 1 ? OpName("argmax") : OpName("variance"), {x}, rows);
    const LoopProgram program = scheduled(kernel, result, target);
    for (const codegen::Phase& phase : program.phases) {
      EXPECT_LE(phase.group_size, target.group_size) << seed;
      EXPECT_LE(bytes_in(program, phase, AddressSpace::Local), target.local_bytes) << seed;
    }
  }
}

TEST(GpuLimits, Float64IsRefusedOnlyWhereTheModelHasIt) {
  const auto source_of = [](std::string_view name, DType dtype) {
    KernelCase kernel(0);
    const Attributes attributes{{"axis", 0}, {"start", 0.5}, {"step", 2}, {"length", 9}, {"dtype", dtype}};
    const Value result = name == "arange" ? kernel.op(name, {}, attributes)
                                          : kernel.op(name, {kernel.input({dtype, {99}})}, attributes);
    return codegen::opencl_source(std::array{scheduled(kernel, result, {.has_float64 = false})});
  };
  for (const char* name : {"arange", "cumsum", "exp"}) {
    EXPECT_THAT(source_of(name, Float32), Not(HasSubstr("double")));
    EXPECT_THAT(error_of([&] { source_of(name, Float64); }), HasSubstr("float64, which this device lacks"));
  }
}

TEST(GpuLimits, ConstantMemoryIsUsedWhileThereIsRoom) {
  KernelCase kernel(kOnTinyGpu);
  Value sum = kernel.input({Float32, {7, 300}});
  kernel.builder().stamp({.spans = {SpanId{}}, .device = parse_device("opencl:0/constant")});
  // The first is too large, and the last is one too many.
  for (const Shape& shape : {Shape{300}, Shape{7, 1}, Shape{1}, Shape{7, 1}})
    sum = kernel.op("add", {sum, kernel.input({Float32, shape})});
  const LoopProgram program = scheduled(kernel, sum, kTinyGpu);
  EXPECT_EQ(bytes_in(program, program.phases.at(0), AddressSpace::Constant), (7 + 1) * sizeof(float));
  EXPECT_THAT(codegen::opencl_source(std::array{program}), HasSubstr("__constant float* restrict in2"));
  kernel.expect_as_libtorch(sum);
}

TEST(GpuLimits, IndicesWidenForHugeTensors) {
  for (const auto& [rows, is_wide] : {std::pair<int64_t, bool>{8, false}, {1 << 16, true}}) {
    KernelCase kernel(0);
    const Value result = kernel.op("neg", {kernel.builder().input("x", {Float32, {rows, 1 << 16}})});
    const std::string source = codegen::opencl_source(std::array{scheduled(kernel, result, kLargeGpu)});
    EXPECT_EQ(source.find("long") != std::string::npos, is_wide) << source;
  }
}

}  // namespace
}  // namespace spanlight::test
