// The CPU's ways through long rows: digits, bounds from a sample or from minima, and parts for threads.
#include <gmock/gmock.h>

#include <limits>

#include "codegen/schedule/cpu/schedule.h"
#include "tests/codegen/kernel_case.h"

namespace spanlight::test {
namespace {

using enum DType;
using testing::HasSubstr;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Value argsort(KernelCase& kernel, Value x, int64_t axis, bool descending, int64_t start, int64_t count) {
  return kernel.op("argsort", {x},
                   {{"axis", axis}, {"descending", descending}, {"start", start}, {"length", count}});
}

std::string description_of(const KernelCase& kernel, Value result, int64_t threads = 1) {
  Target target = kernel.target();
  target.threads = threads;
  return join(codegen::schedule(kernel.source(result), target).description, "\n");
}

Value any_keys(KernelCase& kernel, const Shape& shape) {
  const DType dtype = kernel.one_of<DType>(
      {Float32, Float32, Float64, Float16, BFloat16, Int64, Int32, Int16, Int8, UInt8, Bool});
  const TensorType type{dtype, shape, kernel.any_layout(shape.size())};
  if (is_float(dtype) && kernel.one_in(3))
    return kernel.input_of(type, {1, kNan, -0.0, -kInfinity, 0, -kNan, 1e-7, kInfinity, -3, 1, -1e-40});
  if (dtype == Int64 && kernel.one_in(2)) return kernel.input(type, -9e18, 9e18);
  if (dtype == Int32) return kernel.input(type, -2e9, 2e9);
  return kernel.input(type, dtype == UInt8 || dtype == Bool ? 0 : -100, dtype == Bool ? 2 : 100);
}

TEST(LongSort, AnyPlacesOfAnyDtype) {
  for (uint64_t seed = 0; seed < 120; ++seed) {
    KernelCase kernel(seed);
    const int64_t length = kernel.one_of<int64_t>({64, 200, 1000, 4099, 20011});
    const int64_t axis = kernel.between(0, 1);
    Shape shape(2, kernel.between(1, 3));
    shape[axis] = length;
    const int64_t count = kernel.one_of<int64_t>({1, 1, 5, 50, length / 3, length});
    const int64_t start = kernel.one_of<int64_t>({0, 0, kernel.between(0, length - count), length - count});
    const Value keys = any_keys(kernel, shape);
    kernel.expect_as_libtorch(argsort(kernel, keys, axis, kernel.one_in(2), start, count),
                              kernel.any_layout(2));
  }
}

TEST(LongSort, TheLeastAndGreatestIntegersAreKeysLikeAnyOther) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    KernelCase kernel(seed);
    const Value keys = kernel.input_of({Int32, {3000}}, {INT32_MAX, INT32_MIN, INT32_MAX, 0, INT32_MIN});
    kernel.expect_as_libtorch(
        argsort(kernel, keys, 0, seed % 2 == 0, Shape{0, 700, 1500, 2990}[seed / 2], 10));
  }
}

TEST(LongSort, ThreadsShareOneRow) {
  constexpr int64_t kLength = 50'000;
  for (uint64_t seed = 1; seed < 5; ++seed) {
    KernelCase kernel(seed);
    // Ties cross the ends of the parts.
    const Value result =
        argsort(kernel, kernel.input({Int32, {kLength}}, 0, 40), 0, seed % 2 == 0, 0, kLength);
    EXPECT_THAT(description_of(kernel, result, 4), HasSubstr("Tasks: 4,"));
    kernel.expect_as_libtorch(result);
  }
}

TEST(LongSort, AFewPlacesSortAFewKeys) {
  constexpr int64_t kLength = 1'000'000;
  for (const int64_t start : {int64_t{0}, kLength / 2}) {
    KernelCase kernel(0);
    const Value keys = kernel.builder().input("x", {Float32, {kLength}});
    const std::string text = description_of(kernel, argsort(kernel, keys, 0, false, start, 5));
    ASSERT_THAT(text, HasSubstr("about "));
    EXPECT_LT(std::stoll(text.substr(text.find("about ") + 6)), kLength / 20);
  }
}

TEST(LongSort, AMisleadingSampleChangesNoResult) {
  constexpr int64_t kLength = 4096;
  for (const double outlier : {-1e6, 1e6}) {
    KernelCase kernel(0);
    std::vector<double> values(kLength);
    for (double& value : values) value = static_cast<double>(kernel.between(0, 9999));
    // Where a sample of any of these sizes looks.
    for (int64_t size = 16; size <= kLength / 8; size *= 2) {
      for (int64_t slot = 0; slot < size; ++slot) {
        const uint64_t fraction = static_cast<uint32_t>(slot * 0x9e3779b1);
        values[(slot * kLength / size) + ((fraction * (kLength / size)) >> 32U)] = outlier;
      }
    }
    const Value result =
        argsort(kernel, kernel.input_of({Float32, {kLength}}, values), 0, false, kLength / 2, 3);
    EXPECT_THAT(description_of(kernel, result),
                testing::ContainsRegex("a sample of (16|32|64|128|256|512)\n"));
    kernel.expect_as_libtorch(result);
  }
}

}  // namespace
}  // namespace spanlight::test
