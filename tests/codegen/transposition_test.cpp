// Maps that go by transposed squares, against LibTorch.
#include <gmock/gmock.h>

#include <array>

#include "codegen/schedule/common/sweep.h"
#include "codegen/schedule/cpu/schedule.h"
#include "tests/codegen/kernel_case.h"

namespace spanlight::test {
namespace {

using enum DType;

bool transposes(const codegen::LoopProgram& program) {
  return program.description.at(0).find("transposed") != std::string::npos;
}

/// Gives how many of the kernel's ways transpose.
int expect_right_in_every_way(const KernelCase& kernel, Value result, const Layout& layout) {
  KernelSource source = kernel.source(result, layout);
  const codegen::LoopProgram usual = codegen::schedule(source, kernel.target());
  int count = 0;
  for (const ScheduleChoice& way : usual.candidates.at(codegen::kSweepChoice)) {
    source.plan.choices = {{codegen::kSweepChoice, way}};
    if (!transposes(codegen::schedule(source, kernel.target()))) continue;
    kernel.expect_as_libtorch(result, layout, 0, source.plan.choices);
    ++count;
  }
  return count;
}

TEST(Transposition, OfRandomShapesAndLayouts) {
  int count = 0;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    KernelCase kernel(seed);
    const DType dtype = kernel.one_of<DType>({Float32, Float32, Int32});
    const Shape shape{kernel.between(1, 3), kernel.between(8, 40), kernel.between(1, 7),
                      kernel.between(4, 19)};
    const Value x = kernel.input({dtype, shape, kernel.any_layout(4)}, -99, 99);
    const Value sum = kernel.op("add", {x, kernel.input({dtype, {shape[1], 1, 1}})});
    count += expect_right_in_every_way(kernel, kernel.op("relayout", {sum}), kernel.any_layout(4));
  }
  EXPECT_GE(count, 12);
}

TEST(Transposition, PacksPanelsOfWordsWithZeroPadding) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    KernelCase kernel(seed);
    const DType dtype = std::array{Float32, BFloat16, Int8}.at(seed % 3);
    const int64_t interleave = 4 / size_of(dtype);
    const Shape shape{2, interleave * kernel.between(8, 37), kernel.between(9, 150)};
    const Value x = kernel.input({dtype, shape, Layout::permuted({0, 2, 1})}, 1, 99);
    const Layout packed{{0, 1, 2}, panel_width(kernel.target(), Float32, shape[2]), 1, interleave};
    EXPECT_GE(expect_right_in_every_way(kernel, kernel.op("relayout", {x}), packed), 1);
  }
}

TEST(Transposition, IsChosenOnlyWhereItSavesGathering) {
  const auto is_chosen = [](const Layout& from) {
    KernelCase kernel(0);
    const Value copy = kernel.op("relayout", {kernel.input({Float32, {4, 96, 64}, from})});
    return transposes(codegen::schedule(kernel.source(copy), kernel.target()));
  };
  EXPECT_TRUE(is_chosen(Layout::permuted({0, 2, 1})));
  EXPECT_FALSE(is_chosen(Layout::permuted({1, 0, 2})));
}

}  // namespace
}  // namespace spanlight::test
