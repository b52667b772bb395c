// A schedule offers candidates, and writes whichever one a kernel's plan names.
#include <gmock/gmock.h>

#include <set>

#include "codegen/loops/printer.h"
#include "codegen/schedule/cpu/schedule.h"
#include "codegen/schedule/gpu/schedule.h"
#include "tests/codegen/kernel_case.h"
#include "tests/support/error_of.h"

namespace spanlight::test {
namespace {

using enum DType;

/// Whole numbers, so that every order of a sum gives the same bits.
Value whole_numbers(KernelCase& kernel, const Shape& shape) {
  return kernel.input_of({Float32, shape}, {1, -2, 3, 0, 2, -1, 4});
}

void expect_one_result_from_all(const KernelCase& kernel, Value result, const std::string& choice) {
  const auto numbers = [&](const ScheduleChoices& choices) {
    const Tensor tensor = kernel.run(result, {}, choices);
    return std::vector(tensor.elements<float>().begin(), tensor.elements<float>().end());
  };
  KernelSource source = kernel.source(result);
  const codegen::LoopProgram usual = codegen::schedule(source, kernel.target());
  const std::vector<ScheduleChoice>& candidates = usual.candidates.at(choice);
  ASSERT_GT(candidates.size(), 1U);
  EXPECT_EQ(usual.choices.at(choice), candidates[0]);
  const std::vector<float> expected = numbers({});
  std::set<std::string> texts;
  for (const ScheduleChoice& candidate : candidates) {
    source.plan.choices = {{choice, candidate}};
    texts.insert(to_string(codegen::schedule(source, kernel.target())));
    EXPECT_EQ(numbers(source.plan.choices), expected) << to_string(candidate);
  }
  EXPECT_EQ(texts.size(), candidates.size());
}

// The seed 0 runs on one thread, as the target says.
TEST(Choices, EachCandidateIsOtherCodeWithTheSameResult) {
  KernelCase product(0);
  expect_one_result_from_all(
      product, product.op("matmul", {whole_numbers(product, {50, 33}), whole_numbers(product, {33, 150})}),
      "blocks");
  KernelCase sum(0);
  expect_one_result_from_all(
      sum, sum.op("sum", {whole_numbers(sum, {40, 70})}, {{"axes", Axes{1}}, {"keep", false}}), "sweep");
  KernelCase thin(0);
  const Attributes plain{
      {"stride", Axes{1, 1}}, {"padding", Axes{1, 1, 1, 1}}, {"dilation", Axes{1, 1}}, {"groups", 1}};
  expect_one_result_from_all(
      thin, thin.op("conv2d", {whole_numbers(thin, {1, 3, 6, 20}), whole_numbers(thin, {8, 3, 3, 3})}, plain),
      "by_lines");
}

TEST(Choices, ALastPanelThatIsMuchPaddingGetsNarrowerCode) {
  const auto multiplications = [](int64_t vectors) {
    KernelCase kernel(kAvx512Widths);
    const int64_t lanes = kernel.target().lanes(Float32);
    const Value right = kernel.input({Float32, {64, vectors * lanes}, {{0, 1}, 4 * lanes, 0}});
    const Value product = kernel.op("matmul", {kernel.input({Float32, {60, 64}}), right});
    kernel.expect_as_libtorch(product, {}, 8);
    return std::ranges::count(codegen::schedule(kernel.source(product), kernel.target()).instructions,
                              codegen::Opcode::MultiplyAdd, &codegen::Instruction::opcode);
  };
  EXPECT_EQ(multiplications(7), multiplications(8) * (4 + 3) / 4);
  EXPECT_EQ(multiplications(31), multiplications(8));
}

TEST(Choices, AGpuTakesThePlannedTileAndRefusesOneThatItDoesNotOffer) {
  KernelCase kernel(0);
  KernelSource source = kernel.source(
      kernel.op("matmul", {whole_numbers(kernel, {200, 64}), whole_numbers(kernel, {64, 200})}));
  const std::vector<ScheduleChoice> candidates = codegen::schedule_for_gpu(source, {}).candidates.at("tile");
  ASSERT_GT(candidates.size(), 1U);
  for (const ScheduleChoice& tile : candidates) {
    source.plan.choices["tile"] = tile;
    EXPECT_EQ(codegen::schedule_for_gpu(source, {}).phases.at(0).group_size, tile[0] * tile[2] * tile[5]);
  }
  source.plan.choices["tile"] = {3, 3, 3, 3, 3};
  EXPECT_THAT(error_of([&] { codegen::schedule_for_gpu(source, {}); }),
              testing::HasSubstr("does not offer the tile"));
}

}  // namespace
}  // namespace spanlight::test
