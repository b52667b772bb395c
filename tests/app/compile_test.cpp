// The passes, the generated code and the executor together.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "app/engine/backends.h"
#include "codegen/llvm/cpu_device.h"
#include "core/passes/pipeline.h"
#include "core/runtime/measure.h"
#include "tests/support/error_of.h"
#include "tests/support/golden.h"
#include "tests/support/ir_parser.h"
#include "tests/support/random_graph.h"

namespace spanlight::test {
namespace {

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

TEST(Compile, AProfileCountsOnlyTheRowsThatAGatherReads) {
  Compiled model(R"(
    %i = input(name=i) : i64[1]
    %table = constant(name=table) : f32[1000,2]
    %row = gather(%table, %i, axis=0, wrap=false)
    return %row)");
  const Measurement measured = measure(model.program(), model.inputs({{7}}), 1, true, {});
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
