// Elementwise ops, movement, gather and scatter against LibTorch.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "tests/codegen/kernel_case.h"
#include "tests/codegen/sampling.h"

namespace spanlight::test {
namespace {

using enum DType;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
const std::vector<double> kOddFloats{0,    -0.0, 1,   -1,  0.5,       -2.5,       3.5,  1e-20, -1e-7,
                                     7.25, -30,  100, 1e4, kInfinity, -kInfinity, kNan, 0.3};
const std::vector<DType> kNativeTypes{Bool,  UInt8,   Int8,     Int16,   Int32,
                                      Int64, Float16, BFloat16, Float32, Float64};

/// Every pair of values, at a size that gives vectors and a tail.
std::vector<Value> all_pairs(KernelCase& kernel, DType dtype, const std::vector<double>& left,
                             const std::vector<double>& right) {
  return {kernel.input_of({dtype, {std::ssize(left), 1}}, left), kernel.input_of({dtype, {37}}, right)};
}

TEST(Elementwise, FloatsAtTheirOddValues) {
  uint64_t seed = 0;
  for (const DType dtype : {Float32, Float64, Float16, BFloat16}) {
    for (const char* name : {"neg",   "abs",     "sign", "floor", "ceil",      "trunc",      "round", "sqrt",
                             "rsqrt", "exp",     "log",  "erf",   "tanh",      "expm1",      "log1p", "sin",
                             "relu",  "sigmoid", "silu", "mish",  "hardswish", "hardsigmoid"}) {
      KernelCase kernel(++seed);
      kernel.expect_as_libtorch(
          kernel.op(name, {kernel.input_of({dtype, {seed % 5 == 0 ? 17 : 1003}}, kOddFloats)}), {}, 1e-30);
      EXPECT_GT(times_compared(name), 0) << name;
    }
    for (const char* name : {"add", "sub", "mul", "div", "floor_div", "fmod", "remainder", "pow", "atan2",
                             "minimum", "maximum", "eq", "ne", "lt", "ge"}) {
      KernelCase kernel(++seed);
      kernel.expect_as_libtorch(kernel.op(name, all_pairs(kernel, dtype, kOddFloats, kOddFloats)));
      EXPECT_GT(times_compared(name), 0) << name;
    }
  }
}

TEST(Elementwise, IntegersWrapAndRoundAsInPyTorch) {
  uint64_t seed = 0;
  for (const DType dtype : {UInt8, Int8, Int16, Int32, Int64}) {
    const double sign = dtype == UInt8 ? 1 : -1;
    const std::vector<double> left{0, 1, sign, 2, 7 * sign, 100, 127 * sign, 13};
    const std::vector<double> right{1, sign, 2, 3 * sign, 7, 8, 63, 100};
    for (const char* name : {"add", "sub", "mul", "div", "floor_div", "fmod", "remainder", "pow", "minimum",
                             "maximum", "lt", "ge", "and", "xor", "shift_left", "shift_right"}) {
      KernelCase kernel(++seed);
      kernel.expect_as_libtorch(kernel.op(name, all_pairs(kernel, dtype, left, right)));
    }
    KernelCase kernel(++seed);
    kernel.expect_as_libtorch(
        kernel.op("not", {kernel.op("neg", {kernel.op("abs", {kernel.input_of({dtype, {203}}, left)})})}));
  }
}

TEST(Elementwise, Bools) {
  uint64_t seed = 0;
  for (const char* name : {"add", "mul", "minimum", "maximum", "eq", "lt", "ge", "and", "or", "xor"}) {
    KernelCase kernel(++seed);
    kernel.expect_as_libtorch(
        kernel.op("not", {kernel.op(name, all_pairs(kernel, Bool, {0, 1, 1, 0}, {0, 1}))}));
  }
}

TEST(Elementwise, IntegerDivisionNeverTraps) {
  constexpr int32_t kLowest = std::numeric_limits<int32_t>::min();
  KernelCase kernel(0);
  const Value x = kernel.input_of({Int32, {2}}, {5, kLowest});
  const Tensor result = kernel.run(kernel.op("div", {x, kernel.input_of({Int32, {2}}, {0, -1})}));
  EXPECT_EQ(result.integer(0), 0);
  EXPECT_EQ(result.integer(1), kLowest);
}

TEST(Elementwise, CastsBetweenAllTypes) {
  uint64_t seed = 0;
  for (const DType from : kNativeTypes) {
    for (const DType to : kNativeTypes) {
      KernelCase kernel(++seed);
      const Value x = kernel.input({from, {seed % 4 == 0 ? 9 : 1001}},
                                   from == UInt8 || from == Bool ? 0 : -100, from == Bool ? 2 : 100);
      if (from != to) kernel.expect_as_libtorch(kernel.builder().cast(x, to));
    }
  }
}

TEST(Elementwise, HalfFloatsRoundToEvenAfterEveryNode) {
  for (const auto& [dtype, step] : {std::pair{Float16, 1.0 / 1024}, {BFloat16, 1.0 / 128}}) {
    KernelCase kernel(0);
    const Value x = kernel.input_of({dtype, {2}}, {1, 1 + step});
    const Value sum = kernel.op("add", {x, kernel.builder().literal(step / 2, dtype)});
    const Tensor result = kernel.run(kernel.op("sub", {sum, x}));
    EXPECT_EQ(result.number(0), 0);
    EXPECT_EQ(result.number(1), step);
  }
}

TEST(Elementwise, ConstantPowers) {
  for (const double exponent : {1.0, 2.0, 3.0, 0.5, -0.5, -1.0, -2.0, 1.7}) {
    KernelCase kernel(1);
    kernel.expect_as_libtorch(
        kernel.op("pow", {kernel.input({Float32, {300}}), kernel.builder().literal(exponent, Float32)}));
  }
}

TEST(Elementwise, ExpansionsAreWithinFourUnitsInTheLastPlace) {
  std::vector<double> arguments;
  double size = 1e-44;
  while (size < 3e38) {
    arguments.insert(arguments.end(), {static_cast<float>(size), -static_cast<float>(size)});
    size *= size > 0.01 && size < 120 ? 1.0007 : 1.1;
  }
  const std::vector<std::pair<const char*, double (*)(double)>> functions{
      {"exp", std::exp},     {"expm1", std::expm1}, {"log", std::log},
      {"log1p", std::log1p}, {"tanh", std::tanh},   {"erf", std::erf}};
  for (const auto& [name, function] : functions) {
    KernelCase kernel(0);
    const Tensor result =
        kernel.run(kernel.op(name, {kernel.input_of({Float32, {std::ssize(arguments)}}, arguments)}));
    for (size_t index = 0; index < arguments.size(); ++index) {
      const auto wanted = static_cast<float>(function(arguments[index]));
      const float got = result.elements<float>()[index];
      const float unit =
          std::nextafter(std::abs(wanted), std::numeric_limits<float>::infinity()) - std::abs(wanted);
      ASSERT_TRUE(got == wanted || std::abs(got - wanted) <= 4 * unit ||
                  (std::isnan(got) && std::isnan(wanted)))
          << cat(name, '(', arguments[index], ") is ", static_cast<double>(got), ", not ",
                 static_cast<double>(wanted));
    }
  }
}

Shape any_shape(KernelCase& kernel) {
  Shape shape(kernel.between(1, 4));
  for (int64_t& size : shape) size = kernel.one_of<int64_t>({1, 2, 3, 4, 6, 7});
  shape[kernel.between(0, std::ssize(shape) - 1)] = kernel.one_of<int64_t>({5, 16, 19, 48, 64, 100});
  return shape;
}

Value any_input(KernelCase& kernel, DType dtype, const Shape& shape) {
  return kernel.input({dtype, shape, kernel.any_layout(shape.size())}, dtype == UInt8 ? 0 : -50, 50);
}

Value reshape_at_random(KernelCase& kernel, Value x) {
  Shape shape(kernel.between(1, 4), 1);
  int64_t rest = element_count(kernel.shape(x));
  for (int64_t factor = 2; rest > 1; ++factor) {
    for (; rest % factor == 0; rest /= factor) shape[kernel.between(0, std::ssize(shape) - 1)] *= factor;
  }
  return kernel.op("reshape", {x}, {{"shape", shape}});
}

/// Either takes a slice or replaces one.
Value slice_at_random(KernelCase& kernel, Value x) {
  Shape start;
  Shape step;
  Shape shape;
  for (const int64_t size : kernel.shape(x)) {
    const bool is_whole = kernel.one_in(2);
    step.push_back(is_whole ? 1 : kernel.one_of<int64_t>({1, 1, 2, 3, -1, -2}));
    const int64_t skipped = is_whole ? 0 : kernel.between(0, size / 3);
    start.push_back(step.back() > 0 ? skipped : size - 1 - skipped);
    const int64_t room = ((size - 1 - skipped) / std::abs(step.back())) + 1;
    shape.push_back(is_whole ? room : kernel.between((room + 1) / 2, room));
  }
  if (kernel.one_in(2)) return kernel.op("slice", {x}, {{"start", start}, {"step", step}, {"shape", shape}});
  return kernel.op("update_slice", {x, any_input(kernel, kernel.builder().dtype(x), shape)},
                   {{"start", start}, {"step", step}});
}

Value move_at_random(KernelCase& kernel, Value x) {
  Shape shape = kernel.shape(x);
  const DType dtype = kernel.builder().dtype(x);
  const int64_t axis = kernel.between(0, std::ssize(shape) - 1);
  const int64_t extra = shape[axis] < 5 ? 2 : kernel.one_of<int64_t>({3, 16});
  switch (kernel.between(0, 8)) {
    case 0:
    case 1:
      return reshape_at_random(kernel, x);
    case 2:
      return kernel.op("transpose", {x}, {{"order", kernel.any_order(shape.size())}});
    case 3:
    case 4:
      return slice_at_random(kernel, x);
    case 5: {
      Shape before(shape.size());
      Shape after(shape.size());
      before[axis] = extra;
      after[kernel.between(0, std::ssize(shape) - 1)] = 1;
      return kernel.op("pad", {x}, {{"before", before}, {"after", after}, {"value", 1}});
    }
    case 6: {
      std::vector<Value> parts{x};
      for (const int64_t length : {extra, kernel.between(0, 1)}) {
        shape[axis] = length;
        parts.insert(parts.begin() + kernel.between(0, 1), any_input(kernel, dtype, shape));
      }
      return kernel.op("concat", parts, {{"axis", axis}});
    }
    case 7: {
      const Value indices = kernel.input({Int64, {shape[axis] + 1}}, -shape[axis], shape[axis]);
      return kernel.op("gather", {x, indices}, {{"axis", axis}, {"wrap", true}});
    }
    default:
      shape[axis] = 1;
      return kernel.op("maximum", {x, any_input(kernel, dtype, shape)});
  }
}

TEST(Movement, RandomChainsInRandomLayouts) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    KernelCase kernel(seed);
    const DType dtype = kernel.one_in(4) ? kernel.one_of(kNativeTypes) : Float32;
    Value x = any_input(kernel, dtype, any_shape(kernel));
    for (int64_t length = kernel.between(1, 4); length > 0; --length) x = move_at_random(kernel, x);
    kernel.expect_as_libtorch(x, kernel.any_layout(kernel.shape(x).size()));
  }
}

TEST(Movement, AMaskThatEmptiesAWholeRegisterLoadsNothingIntoIt) {
  for (uint64_t seed = 0; seed < test_targets().size(); ++seed) {
    for (const DType dtype : {Float32, Float64, Int32}) {
      KernelCase kernel(seed);
      const Value padded = kernel.op("pad", {kernel.input({dtype, {6, 5, 2}})},
                                     {{"before", Shape{0, 0, 2}}, {"after", Shape{1, 0, 0}}, {"value", 1}});
      const Value other = kernel.input({dtype, {3, 5, 4}, Layout::permuted({1, 0, 2})});
      kernel.expect_as_libtorch(kernel.op("concat", {padded, other}, {{"axis", 0}}));
    }
  }
}

TEST(Movement, ArangeFillAndZeroDimensions) {
  for (const DType dtype : {Int64, Float32, BFloat16}) {
    KernelCase kernel(size_of(dtype));
    const Attribute step = is_float(dtype) ? Attribute(-0.3) : Attribute(-3);
    const Value ramp =
        kernel.op("arange", {}, {{"start", 5}, {"step", step}, {"length", 211}, {"dtype", dtype}});
    const Value single = kernel.builder().broadcast(kernel.input({dtype, {}}, -20, -10), {2, 211});
    const Value filled = kernel.builder().fill(7, {dtype, {2, 1}});
    kernel.expect_as_libtorch(kernel.op("where", {kernel.op("lt", {ramp, single}), filled, ramp}));
  }
  KernelCase kernel(0);
  kernel.expect_as_libtorch(kernel.op("exp", {kernel.input({Float32, {}})}));
}

TEST(Movement, PacksPanelsWithZeroPadding) {
  for (uint64_t seed = 0; seed < 18; ++seed) {
    KernelCase kernel(seed);
    const int64_t columns = kernel.between(1, 150);
    const DType dtype = kernel.one_of<DType>({Float32, Float32, Float64, BFloat16, Int8});
    const int64_t panel = panel_width(kernel.target(), dtype, columns);
    const bool is_filter = seed % 2 == 0;
    const Shape shape =
        is_filter ? Shape{columns, kernel.between(1, 9), 3, 2} : Shape{2, kernel.between(1, 40), columns};
    const Value shifted =
        kernel.op("add", {any_input(kernel, dtype, shape), kernel.builder().literal(1, dtype)});
    kernel.expect_as_libtorch(kernel.op("relayout", {shifted}),
                              is_filter ? Layout{{2, 3, 1, 0}, panel, 0} : Layout{{0, 1, 2}, panel, 1});
  }
}

TEST(Scatter, CombinesRepeatedIndicesInOrder) {
  uint64_t seed = 0;
  for (const char* combine : {"replace", "add", "mul", "min", "max"}) {
    for (const int64_t axis : {0, 1}) {
      KernelCase kernel(++seed);
      const Shape whole{5, 6, 21};
      const DType dtype = kernel.one_of<DType>({Float32, Float32, Int32});
      const Value x = any_input(kernel, dtype, whole);
      const Value first = kernel.input({Int64, {9, 1}}, -5, 5);
      const Value second = kernel.input({Int64, {4}}, 0, 6);
      const Value updates = kernel.input({dtype, axis == 0 ? Shape{9, 1, 21} : Shape{5, 9, 4}});
      const Value result = kernel.op("scatter", {x, updates, first, second},
                                     {{"axis", axis}, {"wrap", true}, {"combine", combine}});
      kernel.expect_as_libtorch(result, kernel.any_layout(3));
    }
  }
}

void expect_fault(const KernelCase& kernel, Value output, const std::string& message) {
  try {
    kernel.run(output);
    ADD_FAILURE() << "No fault: " << message;
  } catch (const KernelFault& fault) {
    EXPECT_EQ(fault.what(), message);
    EXPECT_EQ(fault.position(), kernel.source(output).body.position(output.node));
  }
}

TEST(Faults, AnIndexOutOfRangeIsNamedAndNeverFollowed) {
  uint64_t seed = 0;
  for (const auto& [bad, wrap] :
       {std::pair<int64_t, bool>{10, true}, {-11, true}, {-1, false}, {int64_t{1} << 40, false}}) {
    for (const int64_t count : {3, 1001}) {
      std::vector<double> values(count, 9);
      values.back() = static_cast<double>(bad);
      const std::string message = cat("index ", bad, " is out of range for axis 1 of size 10");
      KernelCase kernel(++seed);
      const Value x = kernel.input({Float32, {2, 10}});
      const Value indices = kernel.input_of({Int64, {count}}, values);
      if (seed % 3 == 0) {
        const Value one = kernel.builder().literal(1, Float32);
        expect_fault(
            kernel,
            kernel.op("scatter", {x, one, indices}, {{"axis", 1}, {"wrap", wrap}, {"combine", "add"}}),
            message);
      } else {
        expect_fault(kernel, kernel.op("gather", {x, indices}, {{"axis", 1}, {"wrap", wrap}}), message);
      }
    }
  }
}

TEST(Faults, GatherFromNothing) {
  KernelCase kernel(0);
  const Value x = kernel.input({Float32, {0, 3}});
  expect_fault(kernel,
               kernel.op("gather", {x, kernel.input_of({Int64, {2}}, {0})}, {{"axis", 0}, {"wrap", true}}),
               "index 0 is out of range for axis 0 of size 0");
}

}  // namespace
}  // namespace spanlight::test
