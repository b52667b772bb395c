// Reductions, normalisations, scans and sorting against LibTorch.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "codegen/schedule/cpu/schedule.h"
#include "tests/codegen/kernel_case.h"
#include "tests/codegen/sampling.h"
#include "tests/codegen/test_device.h"

namespace spanlight::test {
namespace {

using enum DType;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

struct Rows {
  Shape shape;
  Axes axes;
  int64_t length = 1;
};

Rows any_rows(KernelCase& kernel) {
  Rows rows{.shape = Shape(kernel.between(1, 4))};
  for (int64_t& size : rows.shape) size = kernel.between(1, 7);
  const auto any_axis = [&] { return kernel.between(0, std::ssize(rows.shape) - 1); };
  rows.shape[any_axis()] = kernel.one_of<int64_t>({9, 32, 77, 128, 301});
  const int64_t certain = any_axis();
  for (int64_t axis = 0; axis < std::ssize(rows.shape); ++axis) {
    if (axis != certain && !kernel.one_in(3)) continue;
    rows.axes.push_back(axis);
    rows.length *= rows.shape[axis];
  }
  return rows;
}

Value any_input(KernelCase& kernel, DType dtype, const Shape& shape) {
  return kernel.input({dtype, shape, kernel.any_layout(shape.size())}, dtype == UInt8 ? 0 : -3, 3);
}

TEST(Reduce, AnyAxesInAnyLayout) {
  uint64_t seed = 0;
  for (const std::string_view name : {"sum", "prod", "max", "min", "mean", "variance", "argmax", "argmin"}) {
    for (int round = 0; round < 14; ++round) {
      KernelCase kernel(++seed);
      const Rows rows = any_rows(kernel);
      DType dtype = kernel.one_of<DType>({Float32, Float32, Float32, Float64, BFloat16});
      if (name == "prod" || (name != "mean" && name != "variance" && round % 3 == 0))
        dtype = kernel.one_of<DType>({Int64, Int32, UInt8, Int8});
      if ((name == "max" || name == "min") && round % 5 == 1) dtype = Bool;
      Value x = any_input(kernel, dtype, rows.shape);
      if (round % 2 == 0) x = kernel.op("add", {x, kernel.input({dtype, {rows.shape.back()}}, 0, 2)});
      Attributes attributes{{"axes", rows.axes}, {"keep", kernel.one_in(2)}};
      if (name == "variance") attributes.set("correction", rows.length > 1 ? 1 : 0);
      const Value result = kernel.op(name, {x}, attributes);
      kernel.expect_as_libtorch(result, kernel.any_layout(kernel.shape(result).size()),
                                name == "sum" ? 3 * std::sqrt(rows.length) : 1);
    }
    EXPECT_GE(times_compared(name), test_device_count()) << name;
  }
}

TEST(Reduce, NormalisationsWithMapsAround) {
  uint64_t seed = 1000;
  for (const std::string_view name : {"softmax", "log_softmax", "layer_norm", "rms_norm"}) {
    for (int round = 0; round < 15; ++round) {
      KernelCase kernel(++seed);
      const Rows rows = any_rows(kernel);
      const DType dtype = round % 5 == 0 ? Float64 : Float32;
      std::vector<Value> operands{any_input(kernel, dtype, rows.shape)};
      if (round % 2 == 0) operands[0] = kernel.op("mul", {operands[0], any_input(kernel, dtype, rows.shape)});
      Attributes attributes{{"axes", rows.axes}};
      if (name == "softmax") attributes.set("safe", false);
      if (name.ends_with("_norm")) {
        attributes.set("epsilon", 0.1);
        operands.push_back(kernel.input({dtype, {rows.shape.back()}}));
      }
      if (name == "layer_norm") operands.push_back(kernel.input({dtype, {1}}));
      const Value normal = kernel.op(name, operands, attributes);
      const Value result = kernel.op("mul", {normal, any_input(kernel, dtype, rows.shape)});
      kernel.expect_as_libtorch(result, kernel.any_layout(rows.shape.size()), name == "softmax" ? 1e-3 : 4);
    }
    EXPECT_GE(times_compared(name), test_device_count()) << name;
  }
}

TEST(Reduce, NanWinsAndInfinitiesStay) {
  uint64_t seed = 0;
  for (const char* name : {"sum", "max", "min", "argmax", "argmin", "softmax", "variance"}) {
    for (const int64_t axis : {0, 1}) {
      KernelCase kernel(++seed);
      std::vector<double> values(40 * 40, 1);
      values[45] = values[47] = values[399] = kNan;
      values[130] = kInfinity;
      values[1599] = values[1000] = -kInfinity;
      const Value x = kernel.input_of({Float32, {40, 40}}, values);
      kernel.expect_as_libtorch(
          kernel.op(name, {x}, {{"axes", Axes{axis}}, {"keep", false}, {"safe", false}, {"correction", 1}}));
    }
    EXPECT_EQ(times_compared(name), 2) << name;
  }
}

TEST(Reduce, SafeSoftmaxOfAHiddenRowIsZero) {
  KernelCase kernel(0);
  const Value x = kernel.input_of({Float32, {5, 50}}, {-kInfinity});
  const Tensor result = kernel.run(kernel.op("softmax", {x}, {{"axes", Axes{1}}, {"safe", true}}));
  for (const float value : result.elements<float>()) ASSERT_EQ(value, 0);
}

TEST(Reduce, EmptyRowsGiveTheIdentity) {
  for (const char* name : {"sum", "prod", "mean"}) {
    KernelCase kernel(0);
    kernel.expect_as_libtorch(
        kernel.op(name, {kernel.input({Float32, {3, 0, 200}})}, {{"axes", Axes{1}}, {"keep", false}}));
  }
}

TEST(Reduce, LongSumsStayAccurate) {
  for (const int64_t axis : {0, 1}) {
    KernelCase kernel(axis);
    const Value x = kernel.builder().broadcast(kernel.input_of({Float32, {1}}, {0.1}),
                                               axis == 0 ? Shape{200000, 16} : Shape{1, 3000001});
    kernel.expect_as_libtorch(kernel.op("sum", {x}, {{"axes", Axes{axis}}, {"keep", false}}));
  }
}

TEST(Reduce, ThreadsShareAnImageByItsPixels) {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    KernelCase kernel(seed);
    const Shape shape{1, 256, kernel.between(17, 40), kernel.between(17, 40)};
    const Value x = kernel.input({Float32, shape, Layout::permuted({0, 2, 3, 1})}, 1, 2);
    const Value result = kernel.op(seed % 2 == 0 ? OpName("mean") : OpName("max"), {x},
                                   {{"axes", Axes{2, 3}}, {"keep", true}});
    Target target = kernel.target();
    target.threads = 2;
    EXPECT_THAT(codegen::schedule(kernel.source(result), target).description,
                testing::Contains(testing::HasSubstr("each one part")));
    kernel.expect_as_libtorch(result);
  }
}

TEST(Reduce, ManyRowsNeedNoTableOfTotals) {
  KernelCase kernel(0);
  const Value x = kernel.builder().input("x", {Float32, {65536, 100000}});
  Target target = kernel.target();
  target.threads = 2;
  const Value result = kernel.op("min", {x}, {{"axes", Axes{0}}, {"keep", false}});
  EXPECT_EQ(codegen::schedule(kernel.source(result), target).phases.size(), 1);
}

/// A layer norm, variance or corrected mean of each row of a matrix. `axis` is its innermost in memory.
Tensor statistic(std::string_view name, uint64_t seed, DType dtype, const Shape& shape, int64_t axis,
                 const std::vector<double>& values) {
  KernelCase kernel(seed);
  const Layout layout = Layout::permuted(axis == 1 ? Axes{0, 1} : Axes{1, 0});
  std::vector<Value> operands{kernel.input_of({dtype, shape, layout}, values)};
  if (name == "layer_norm")
    operands.insert(operands.end(), {kernel.builder().literal(1, dtype), kernel.builder().literal(0, dtype)});
  return kernel.run(kernel.op(
      name, operands,
      {{"axes", Axes{1}}, {"keep", false}, {"correction", 0}, {"corrected", true}, {"epsilon", 1e-12}}));
}

TEST(Moments, OfAConstantRowAreExact) {
  struct Form {
    DType dtype;
    int64_t length;
    int64_t axis;
    double largest;
  };
  constexpr double kLargestFloat = std::numeric_limits<float>::max();
  uint64_t seed = 0;
  for (const auto& [dtype, length, axis, largest] :
       {Form{Float32, 768, 1, kLargestFloat}, Form{Float32, 251, 0, kLargestFloat},
        Form{Float32, 16001, 1, kLargestFloat}, Form{Float32, 70001, 0, kLargestFloat},
        Form{Float64, 1001, 1, std::numeric_limits<double>::max()}, Form{BFloat16, 3001, 1, 0x1p127},
        Form{Float16, 3001, 0, 65504}}) {
    const Tensor levels = Tensor::from_values(
        dtype, {9}, {0.7, 3.3, -1.9, 0, 12345.678, 1e-30, largest / 3e7, largest, -largest});
    std::vector<double> values;
    for (int64_t row = 0; row < levels.type.elements(); ++row)
      values.insert(values.end(), length, levels.number(row));
    ++seed;
    for (const std::string_view name : {"layer_norm", "variance", "mean"}) {
      const Tensor result = statistic(name, seed, dtype, {levels.type.elements(), length}, axis, values);
      for (int64_t index = 0; index < result.type.elements(); ++index)
        ASSERT_EQ(result.number(index), name == "mean" ? levels.number(index) : 0)
            << cat(name, " of ", length, ' ', dtype, ", at ", index);
    }
  }
}

TEST(Moments, LoseNothingToALargeMeanOrAnOutlier) {
  constexpr int64_t kLength = 1537;
  for (uint64_t seed = 0; seed < 4; ++seed) {
    KernelCase random(seed);
    const bool has_outlier = seed % 2 == 0;
    std::vector<double> row(kLength);
    for (double& value : row) value = (has_outlier ? 0 : 10000) + (random.between(-16, 16) / 1024.0);
    if (has_outlier) row[0] = 1e6;
    const double mean = std::accumulate(row.begin(), row.end(), 0.0) / kLength;
    double variance = 0;
    for (const double value : row) variance += (value - mean) * (value - mean) / kLength;

    const auto of_row = [&](std::string_view name) {
      return statistic(name, seed, Float32, {2, kLength}, seed < 2 ? 1 : 0, row);
    };
    // Each of up to 256 terms of a float32 sum may lose half of the last place of an outlier before it.
    const double lost = has_outlier ? 256 * 0x1p-24 : 2e-6;
    EXPECT_NEAR(of_row("variance").number(1), variance, lost * variance) << seed;
    const Tensor normal = of_row("layer_norm");
    for (int64_t index = 0; index < kLength; ++index) {
      const double wanted = (row[index] - mean) / std::sqrt(variance);
      ASSERT_NEAR(normal.number(index), wanted, 4e-6 * (0.01 + std::abs(wanted))) << seed << ' ' << index;
    }
  }
}

TEST(Moments, OfAnInfinityOrOfNothingAreNoNumbers) {
  const std::vector<double> rows{1, kInfinity, 2, -kInfinity, 1, kInfinity, 1, 2, kNan};
  const auto count_nans = [](const Tensor& tensor) {
    return std::ranges::count_if(tensor.elements<float>(), [](float value) { return std::isnan(value); });
  };
  EXPECT_EQ(count_nans(statistic("layer_norm", 0, Float32, {3, 3}, 1, rows)), 9);
  const Tensor means = statistic("mean", 1, Float32, {3, 3}, 1, rows);
  EXPECT_EQ(means.number(0), kInfinity);
  EXPECT_EQ(count_nans(means), 2);
  for (const char* name : {"mean", "variance"})
    EXPECT_EQ(count_nans(statistic(name, 2, Float32, {3, 0}, 1, rows)), 3) << name;
}

TEST(Scan, AnyAxisInAnyLayout) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    KernelCase kernel(seed);
    const Rows rows = any_rows(kernel);
    const Value x = any_input(kernel, kernel.one_of<DType>({Float32, Float64, Int64}), rows.shape);
    const Value result =
        kernel.op(seed % 4 == 0 ? OpName("cumprod") : OpName("cumsum"), {x}, {{"axis", rows.axes[0]}});
    kernel.expect_as_libtorch(result, kernel.any_layout(rows.shape.size()));
  }
}

TEST(Sort, IsStableWithNanLast) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    KernelCase kernel(seed);
    const Rows rows = any_rows(kernel);
    const Value x =
        seed % 4 == 0
            ? kernel.input_of({Float32, rows.shape}, {1, kNan, -kInfinity, 0, 1, kInfinity, -3})
            : any_input(kernel, kernel.one_of<DType>({Float32, Float16, Int64, UInt8, Bool}), rows.shape);
    Attributes attributes{{"axis", rows.axes[0]}, {"descending", kernel.one_in(2)}};
    if (seed % 3 != 0) {
      const int64_t length = rows.shape[rows.axes[0]];
      const int64_t start = kernel.between(0, length - 1);
      attributes.set("start", start);
      attributes.set("length", kernel.between(1, length - start));
    }
    const Value result = kernel.op("argsort", {x}, attributes);
    kernel.expect_as_libtorch(result, kernel.any_layout(rows.shape.size()));
  }
}

}  // namespace
}  // namespace spanlight::test
