// The product of a mixture of experts against LibTorch.
#include "core/ops/gather_matmul.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>

#include "codegen/llvm/cpu_device.h"
#include "core/ops/op.h"
#include "core/runtime/thread_pool.h"
#include "core/target/micro_kernels.h"
#include "tests/codegen/kernel_case.h"

namespace spanlight::test {
namespace {

using enum DType;

struct Mixture {
  DType left = Float32;
  DType right = Float32;
  int64_t rows = 1;
  int64_t matrices = 1;
  int64_t depth = 1;
  int64_t columns = 1;
};

/// In panels, as the CPU packs them, or else with their terms along the sum, as a GPU does.
TensorType matrices_of(const KernelCase& kernel, const Mixture& mixture, bool has_panels) {
  const Shape shape{mixture.matrices, mixture.depth, mixture.columns};
  if (!has_panels) return {mixture.right, shape, Layout::permuted({0, 2, 1})};
  const DType sums = mixture.left == UInt8 ? Int32 : mixture.left;
  const int64_t panel = panel_width(kernel.target(), sums, mixture.columns);
  return {mixture.right, shape, {{0, 1, 2}, panel, 1, interleave_for(mixture.left, mixture.right)}};
}

void expect_right(KernelCase& kernel, const Mixture& mixture, bool has_panels,
                  const std::vector<double>& picks) {
  const bool has_bytes = mixture.left == UInt8;
  const Value rows =
      kernel.input({mixture.left, {mixture.rows, mixture.depth}}, has_bytes ? 0 : -2, has_bytes ? 256 : 2);
  const Value matrices = kernel.input(matrices_of(kernel, mixture, has_panels), -3, 3);
  Value result = kernel.op(kGatherMatmul, {rows, matrices, kernel.input_of({Int64, {mixture.rows}}, picks)},
                           {{"wide", true}});
  if (kernel.one_in(2)) result = kernel.op("add", {result, kernel.input(kernel.builder().type(result))});
  kernel.expect_as_libtorch(result, {}, 1 + (static_cast<double>(mixture.depth) / 4));
}

/// Some lie out of range, and low numbers are picked the most.
std::vector<double> any_picks(KernelCase& kernel, const Mixture& mixture) {
  std::vector<double> picks(mixture.rows);
  for (double& pick : picks)
    pick = static_cast<double>(kernel.between(-1, kernel.between(0, mixture.matrices + 1)));
  if (kernel.one_in(2)) std::ranges::sort(picks);
  return picks;
}

TEST(GatherMatmul, RandomShapesPicksAndDtypes) {
  const std::vector<std::pair<DType, DType>> dtypes{
      {Float32, Float32}, {Float32, Float32}, {BFloat16, BFloat16}, {UInt8, Int8},
      {Float32, Int8},    {Float16, Float16}, {Float64, Float64}};
  for (uint64_t seed = 0; seed < 36; ++seed) {
    KernelCase kernel(seed);
    const auto [left, right] = kernel.one_of(dtypes);
    const Mixture mixture{left,
                          right,
                          kernel.one_of<int64_t>({1, 2, 8, 23, 70}),
                          kernel.one_of<int64_t>({1, 3, 8}),
                          kernel.one_of<int64_t>({4, 36, 64}),
                          kernel.one_of<int64_t>({1, 24, 64, 100})};
    const bool has_panels = !kernel.one_in(4);
    expect_right(kernel, mixture, has_panels, any_picks(kernel, mixture));
  }
}

TEST(GatherMatmul, EveryNumberOfRowsForAMatrix) {
  constexpr int64_t kMatrices = 20;
  std::vector<double> picks;
  for (int64_t matrix = 0; matrix < kMatrices; ++matrix) picks.insert(picks.end(), matrix, matrix);
  for (uint64_t seed = 0; seed < 4; ++seed) {
    KernelCase kernel(seed);
    expect_right(kernel, {.rows = std::ssize(picks), .matrices = kMatrices, .depth = 8, .columns = 64}, true,
                 picks);
  }
}

TEST(GatherMatmul, SeveralBatchesAndPassesForAMatrix) {
  KernelCase kernel(kNeonWidths);
  expect_right(kernel, {.rows = 300, .matrices = 3, .depth = 72, .columns = 20}, true, {2, 2, 2, 2, 0});
}

TEST(GatherMatmul, OnEmulatedAmx) {
  Target target{.name = host_target().name, .vector_bytes = 64, .vector_registers = 32};
  target.has_amx = target.emulates_amx = true;
  for (const auto& [left, right] : {std::pair{BFloat16, BFloat16}, {UInt8, Int8}}) {
    KernelCase kernel(1, target);
    std::vector<double> picks{0};
    for (const int64_t rows : {7, 20, 62}) picks.insert(picks.end(), rows, picks.back() + 1);
    expect_right(kernel, {left, right, std::ssize(picks), 5, 32, 48}, true, picks);
  }
}

TEST(GatherMatmul, CountsAndReadsOnlyThePickedMatrices) {
  // Each matrix is a whole number of the largest pages.
  const Mixture mixture{.rows = 2, .matrices = 6, .depth = 128, .columns = 128};
  KernelCase kernel(0);
  Builder& build = kernel.builder();
  const Tensor rows = Tensor::from_values(Float32, {2, 128}, std::vector<double>(256, 1));
  const Tensor picks = Tensor::from_values(Int64, {2}, {4, 1});
  const TensorType type = matrices_of(kernel, mixture, false);
  const Value product = kernel.op(
      kGatherMatmul,
      {build.input("rows", rows.type), build.input("matrices", type), build.input("picks", picks.type)});
  const KernelSource source = kernel.source(product);
  EXPECT_EQ(flops(source.body, source.anchor()), 2 * 2 * 128 * 128);
  EXPECT_EQ(picked_share(source.body, source.anchor(), type.bytes()), type.bytes() / 3);

  auto* matrices =
      static_cast<float*>(mmap(nullptr, type.bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const int64_t elements = mixture.depth * mixture.columns;
  for (const int64_t picked : {1, 4}) {
    ASSERT_EQ(mprotect(matrices + (picked * elements), elements * sizeof(float), PROT_READ | PROT_WRITE), 0);
    std::fill_n(matrices + (picked * elements), elements, static_cast<float>(picked));
  }
  const Tensor result = Tensor::allocate(source.anchor().type());
  ThreadPool pool(2);
  const std::vector<std::byte*> buffers{rows.data.get(), reinterpret_cast<std::byte*>(matrices),
                                        picks.data.get(), result.data.get()};
  load_kernel(*make_cpu_device(host_target()), source, pool)->run(buffers, pool);
  munmap(matrices, type.bytes());
  EXPECT_EQ(result.number(0), 4 * 128);
  EXPECT_EQ(result.number(255), 128);
}

}  // namespace
}  // namespace spanlight::test
