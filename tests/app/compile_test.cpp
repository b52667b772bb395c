// The passes, the generated code and the executor together.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "app/backends/backends.h"
#include "app/backends/torch_module.h"
#include "app/program/load.h"
#include "core/runtime/measure.h"
#include "tests/support/error_of.h"
#include "tests/support/golden.h"
#include "tests/support/lowering.h"
#include "tests/support/random_graph.h"

namespace spanlight::test {
namespace {

ForeignRuntime& libtorch() { return *torch_module().runtime; }

class Compiled {
 public:
  explicit Compiled(const std::string& text, int optimization = 2)
      : parsed_(parse_as_imported(text)),
        program_(load_program(final_graph(parsed_, {.optimization = optimization}, this_machine()),
                              parsed_.origins, {.devices = open_device, .foreign = libtorch})) {}

  Program& program() { return *program_; }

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

  std::vector<Tensor> run(const std::vector<Numbers>& values = {}) { return program_->run(inputs(values)); }

 private:
  ParsedGraph parsed_;
  std::unique_ptr<Program> program_;
};

/// A complex number counts as its two parts.
Numbers parts_of(const Tensor& tensor) {
  if (tensor.type.dtype != DType::Complex64) return numbers_of(tensor);
  const std::span<float> parts = tensor.elements<float>();
  return {parts.begin(), parts.end()};
}

/// Random results cannot be compared between runs, but no pass may make two of them one.
void expect_separate_draws(const std::vector<Tensor>& draws) {
  ASSERT_EQ(draws.size(), 2);
  EXPECT_NE(numbers_of(draws[0]), numbers_of(draws[1]));
}

TEST(Compile, NoPassChangesTheAnswerOfAGoldenCase) {
  const std::vector<GoldenCase> cases = golden_cases();
  ASSERT_FALSE(cases.empty());
  for (const GoldenCase& golden : cases) {
    SCOPED_TRACE(golden.path);
    Compiled plain(golden.input, 0);
    Compiled optimised(golden.input, 2);
    // Both ways of each branch.
    for (const bool flag : {true, false}) {
      const std::vector<Tensor> inputs = plain.inputs({});
      for (const Tensor& input : inputs) {
        if (input.type.dtype == DType::Bool && input.type.elements() == 1) input.set_integer(0, flag ? 1 : 0);
      }
      const std::vector<Tensor> wanted = plain.program().run(inputs);
      const std::vector<Tensor> got = optimised.program().run(inputs);
      ASSERT_EQ(got.size(), wanted.size());
      if (golden.input.find("random=true") != std::string::npos) {
        expect_separate_draws(got);
        continue;
      }
      for (size_t index = 0; index < wanted.size(); ++index)
        expect_close(parts_of(got[index]), parts_of(wanted[index]));
    }
  }
}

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
  const Measurement measured = measure(fibonacci.program(), fibonacci.inputs({{-1}}), {3, true});
  EXPECT_EQ(measured.outputs[0].integer(0), 34);
  EXPECT_EQ(measured.outputs[1].integer(0), 55);
  EXPECT_EQ(measured.report.runs_ms.size(), 3U);
  EXPECT_EQ(measured.report.kernels.size(), 3U);
}

TEST(Compile, AProfileCountsOnlyTheRowsThatAGatherReads) {
  Compiled model(R"(
    %i = input(name=i) : i64[1]
    %table = constant(name=table) : f32[1000,2]
    %row = gather(%table, %i, axis=0, wrap=false)
    return %row)");
  const Measurement measured = measure(model.program(), model.inputs({{7}}), {1, true});
  // The index, and one row read and written.
  EXPECT_EQ(measured.report.kernels.at(0).bytes, 8 + 8 + 8);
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
