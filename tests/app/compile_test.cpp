// The passes, the generated code and the executor together.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "app/engine/backends.h"
#include "codegen/llvm/cpu_device.h"
#include "core/passes/pipeline.h"
#include "core/runtime/measure.h"
#include "tests/support/error_of.h"
#include "tests/support/golden.h"
#include "tests/support/ir_parser.h"

namespace spanlight::test {
namespace {

using Numbers = std::vector<double>;

class Compiled {
 public:
  explicit Compiled(const std::string& text, int optimization = 2)
      : parsed_(parse_graph(text)),
        program_(
            lower(parsed_.graph, parsed_.origins, {.optimization = optimization, .target = host_target()})
                .stages.back()
                .graph,
            parsed_.origins, {.devices = open_device}) {}

  Program& program() { return program_; }

  std::vector<Tensor> inputs(const std::vector<Numbers>& values) const {
    std::vector<Tensor> tensors;
    for (const NodeId id : parsed_.graph->inputs()) {
      const TensorType& type = (*parsed_.graph)[id].type();
      Numbers numbers(type.elements());
      std::generate(numbers.begin(), numbers.end(),
                    [step = id.value]() mutable { return std::sin(++step * 1.7); });
      tensors.push_back(
          Tensor::from_values(type.dtype, type.shape, values.empty() ? numbers : values[tensors.size()]));
    }
    return tensors;
  }

  std::vector<Tensor> run(const std::vector<Numbers>& values = {}) { return program_.run(inputs(values)); }

 private:
  ParsedGraph parsed_;
  Program program_;
};

Numbers numbers_of(const Tensor& tensor) {
  Numbers numbers;
  for (int64_t offset = 0; offset < tensor.type.elements(); ++offset)
    numbers.push_back(tensor.number(offset));
  return numbers;
}

void expect_close(const Numbers& got, const Numbers& wanted) {
  ASSERT_EQ(got.size(), wanted.size());
  for (size_t index = 0; index < got.size(); ++index) {
    ASSERT_NEAR(got[index], wanted[index], 1e-4 * (1 + std::abs(wanted[index]))) << "element " << index;
  }
}

TEST(Compile, NoPassChangesTheAnswerOfAGoldenCase) {
  for (const GoldenCase& golden : golden_cases()) {
    if (golden.input.find("opaque") != std::string::npos) continue;
    SCOPED_TRACE(golden.path);
    const std::vector<Tensor> plain = Compiled(golden.input, 0).run();
    const std::vector<Tensor> optimised = Compiled(golden.input, 2).run();
    for (size_t index = 0; index < plain.size(); ++index)
      expect_close(numbers_of(optimised[index]), numbers_of(plain[index]));
  }
}

/// Grows a graph of views, maps and products, and works out each value by plain indexing as it goes.
class RandomGraph {
 public:
  explicit RandomGraph(unsigned seed) : generator_(seed) {
    add("input(name=x) : f32[2,3,4,6]", {2, 3, 4, 6},
        [&](const Shape&) { return static_cast<double>(pick(9)) / 4 - 1; });
    while (values_.size() < 14) grow(values_.size() - 1 - pick(std::min<int64_t>(3, std::ssize(values_))));
  }

  std::string text() const { return cat(text_, "return %", values_.size() - 1, ", %", values_.size() - 4); }
  const Numbers& input() const { return values_[0].numbers; }
  const Numbers& output(size_t index) const { return values_[values_.size() - 1 - (3 * index)].numbers; }

 private:
  struct Array {
    Shape shape;
    Numbers numbers;

    double at(const Shape& index) const {
      int64_t offset = 0;
      for (size_t axis = 0; axis < shape.size(); ++axis)
        offset = (offset * shape[axis]) + (index[axis] % shape[axis]);
      return numbers[offset];
    }
  };

  int64_t pick(int64_t count) { return static_cast<int64_t>(generator_() % count); }

  void add(const std::string& op, const Shape& shape, const std::function<double(Shape)>& element) {
    Array array{shape, {}};
    for (int64_t offset = 0; offset < element_count(shape); ++offset) {
      Shape index(shape.size());
      for (int64_t axis = std::ssize(shape) - 1, rest = offset; axis >= 0; rest /= shape[axis--])
        index[axis] = rest % shape[axis];
      array.numbers.push_back(element(index));
    }
    text_ += cat('%', values_.size(), " = ", op, " from layer", values_.size(), '\n');
    values_.push_back(std::move(array));
  }

  void add_transpose(size_t from, const Axes& order) {
    const Array x = values_[from];
    Shape shape;
    for (const int64_t axis : order) shape.push_back(x.shape[axis]);
    add(cat("transpose(%", from, ", order=", order, ')'), shape, [&](const Shape& index) {
      Shape source(index.size());
      for (size_t axis = 0; axis < order.size(); ++axis) source[order[axis]] = index[axis];
      return x.at(source);
    });
  }

  void add_gram_matrix(size_t from) {
    const Array x = values_[from];
    add_transpose(from, {0, 1, 3, 2});
    add(cat("matmul(%", from, ", %", values_.size() - 1, ')'),
        {x.shape[0], x.shape[1], x.shape[2], x.shape[2]}, [&](const Shape& at) {
          double sum = 0;
          for (int64_t k = 0; k < x.shape[3]; ++k)
            sum += x.at({at[0], at[1], at[2], k}) * x.at({at[0], at[1], at[3], k});
          return sum;
        });
    const Array product = values_.back();
    add(cat("softsign(%", values_.size() - 1, ')'), product.shape,
        [&](const Shape& at) { return product.at(at) / (1 + std::abs(product.at(at))); });
  }

  void add_difference_from_mean(size_t from, int64_t axis) {
    const Array x = values_[from];
    Shape kept = x.shape;
    kept[axis] = 1;
    add(cat("mean(%", from, ", axes=[", axis, "], keep=true)"), kept, [&](Shape at) {
      double sum = 0;
      for (; at[axis] < x.shape[axis]; ++at[axis]) sum += x.at(at);
      return sum / static_cast<double>(x.shape[axis]);
    });
    const Array mean = values_.back();
    add(cat("sub(%", from, ", %", values_.size() - 1, ')'), x.shape,
        [&](const Shape& at) { return x.at(at) - mean.at(at); });
  }

  void grow(size_t from) {
    const Array x = values_[from];
    const int64_t axis = pick(4);
    Shape shape = x.shape;
    Axes order{0, 1, 2, 3};
    std::shuffle(order.begin(), order.end(), generator_);
    switch (pick(7)) {
      case 0:
        return add_transpose(from, order);
      case 1:
        return add_gram_matrix(from);
      case 2:
        return add_difference_from_mean(from, axis);
      case 3:
        std::swap(shape[axis], shape[order[0]]);
        return add(cat("reshape(%", from, ", shape=", shape, ')'), shape,
                   [&, next = 0](const Shape&) mutable { return x.numbers[next++]; });
      case 4:
        shape[axis] *= 2;
        return add(cat("concat(%", from, ", %", from, ", axis=", axis, ')'), shape,
                   [&](const Shape& at) { return x.at(at); });
      case 5:
        shape[3] = (shape[3] + 1) / 2;
        return add(cat("slice(%", from, ", start=[0,0,0,0], step=[1,1,1,2], shape=", shape, ')'), shape,
                   [&](const Shape& at) { return x.at({at[0], at[1], at[2], 2 * at[3]}); });
      default:
        return add(cat("max_pool2d(%", from,
                       ", kernel=[1,1], stride=[1,1], padding=[0,0,0,0], dilation=[1,1], ceil_mode=false)"),
                   shape, [&](const Shape& at) { return x.at(at); });
    }
  }

  std::mt19937 generator_;
  std::vector<Array> values_;
  std::string text_;
};

TEST(Compile, RandomGraphsGiveWhatPlainIndexingGives) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    const RandomGraph graph(seed);
    SCOPED_TRACE(graph.text());
    const std::vector<Tensor> outputs = Compiled(graph.text(), seed % 5 == 0 ? 0 : 2).run({graph.input()});
    for (size_t index = 0; index < outputs.size(); ++index)
      expect_close(numbers_of(outputs[index]), graph.output(index));
  }
}

TEST(Compile, ALaterRunLeavesHeldOutputsAlone) {
  Compiled model("%x = input(name=x) : f32[2] %y = neg(%x) %z = reshape(%y, shape=[2,1]) return %z, %x");
  const std::vector<Tensor> first = model.run({{1, 2}});
  EXPECT_EQ(numbers_of(model.run({{3, 4}})[0]), (Numbers{-3, -4}));
  EXPECT_EQ(numbers_of(first[0]), (Numbers{-1, -2}));
  EXPECT_EQ(numbers_of(first[1]), (Numbers{1, 2}));
}

TEST(Compile, ALoopCarriesSwappedValuesAndAddsUpItsKernelsTimes) {
  Compiled fibonacci(R"(
    %x = input(name=x) : i64[]
    %one = abs(%x)
    %loop = while(%one, %one) : i64[], i64[] from loop
    { %a = input(name=a) : i64[]  %b = input(name=b) : i64[]  %more = lt(%b, 50)  return %more }
    { %c = input(name=c) : i64[]  %d = input(name=d) : i64[]  %next = add(%c, %d)  return %d, %next }
    return %loop.0, %loop.1)");
  const Measurement measured = measure(fibonacci.program(), fibonacci.inputs({{-1}}), 3, true, {});
  EXPECT_EQ(measured.outputs[0].integer(0), 34);
  EXPECT_EQ(measured.outputs[1].integer(0), 55);
  EXPECT_EQ(measured.report.runs_ms.size(), 3U);
  EXPECT_EQ(measured.report.kernels.size(), 3U);
}

TEST(Compile, AnOperandThatARegionHandsOnOutlivesItsPlaceInTheArena) {
  Compiled model(R"(
    %x = input(name=x) : f32[2]  %flag = input(name=flag) : bool[]
    %minus = neg(%x)
    %kept = if(%flag, %minus) : f32[2]
    { %a = input(name=a) : f32[2]  return %a }
    { %b = input(name=b) : f32[2]  %c = abs(%b)  return %c }
    %square = mul(%x, %x)
    %y = add(%square, %kept)
    return %y)",
                 0);
  EXPECT_EQ(numbers_of(model.run({{2, 3}, {1}})[0]), (Numbers{2, 6}));
  EXPECT_EQ(numbers_of(model.run({{2, 3}, {0}})[0]), (Numbers{6, 12}));
}

TEST(Compile, AnIndexOutOfRangeNamesItsOwnLayerAmongEqualKernels) {
  Compiled model(R"(
    %i = input(name=i) : i64[1]  %j = input(name=j) : i64[1]
    %table = constant(name=table) : f32[5,2] from words
    %a = gather(%table, %i, axis=0, wrap=false)
    %b = gather(%table, %j, axis=0, wrap=false) from positions
    return %a, %b)");
  EXPECT_TRUE(error_of([&] { model.run({{-1}, {0}}); }).starts_with("In words (a): "));
  EXPECT_TRUE(error_of([&] { model.run({{0}, {5}}); }).starts_with("In positions (b): "));
  EXPECT_EQ(error_of([&] { model.run({{0}, {4}}); }), "(no error)");
}

}  // namespace
}  // namespace spanlight::test
