// AMX's schedule, with emulated tiles on any host and with real ones where the host has them.
#include <gmock/gmock.h>

#include <array>

#include "codegen/llvm/amx_check.h"
#include "codegen/llvm/cpu_device.h"
#include "codegen/llvm/jit.h"
#include "codegen/schedule/cpu/schedule.h"
#include "core/runtime/thread_pool.h"
#include "core/target/micro_kernels.h"
#include "tests/codegen/kernel_case.h"

namespace spanlight::test {
namespace {

using enum DType;
using testing::HasSubstr;

Target wide_host() {
  return {.name = host_target().name, .vector_bytes = 64, .vector_registers = 32, .l2_bytes = 65536};
}

Target emulated() {
  Target target = wide_host();
  target.has_amx = target.emulates_amx = true;
  return target;
}

/// Whole numbers in every place of each input, a panel's padding too.
std::vector<Tensor> inputs_of(KernelCase& kernel, const Graph& body) {
  std::vector<Tensor> inputs;
  for (const NodeId id : body.inputs()) {
    const TensorType& type = body[id].type();
    const Tensor& input = inputs.emplace_back(Tensor::allocate(type));
    const int64_t least = type.dtype == UInt8 ? 0 : (type.dtype == Int8 ? -128 : -20);
    for (int64_t offset = 0; offset < type.bytes() / size_of(type.dtype); ++offset)
      input.set_number(offset,
                       static_cast<double>(kernel.between(least, least + (is_float(type.dtype) ? 40 : 255))));
  }
  return inputs;
}

std::vector<int32_t> bits_on(const Target& target, const KernelSource& source,
                             const std::vector<Tensor>& inputs) {
  const Tensor result = Tensor::allocate(source.body.type(source.body.outputs()[0]));
  std::vector<std::byte*> buffers;
  for (const Tensor& input : inputs) buffers.push_back(input.data.get());
  buffers.push_back(result.data.get());
  ThreadPool pool(3);
  load_kernel(*make_cpu_device(target), source, pool)->run(buffers, pool);
  return {result.elements<int32_t>().begin(), result.elements<int32_t>().end()};
}

/// A matmul or a padded convolution, of bytes or of bfloat16.
KernelSource any_product(KernelCase& kernel, uint64_t seed) {
  const DType left = seed % 2 == 0 ? UInt8 : BFloat16;
  const DType right = seed % 2 == 0 ? Int8 : BFloat16;
  const int64_t interleave = interleave_for(left, right);
  const int64_t depth = interleave * kernel.one_of<int64_t>({8, 10, 12, 16, 21, 32, 48});
  const int64_t columns = kernel.between(1, 150);
  const int64_t panel = panel_width(wide_host(), Float32, columns);
  Builder& build = kernel.builder();
  if (seed % 4 < 2) {
    const Value x = build.input("x", {left, {kernel.between(1, 2), kernel.between(5, 70), depth}});
    const Value w = build.input("w", {right, {depth, columns}, {{0, 1}, panel, 0, interleave}});
    return kernel.source(kernel.op("matmul", {x, w}, {{"wide", true}}));
  }
  const Layout channels_last{{0, 2, 3, 1}};
  const Value x =
      build.input("x", {left, {1, depth, kernel.between(5, 9), kernel.between(5, 9)}, channels_last});
  const Value w = build.input("w", {right, {columns, depth, 3, 3}, {{2, 3, 1, 0}, panel, 0, interleave}});
  Attributes attributes{{"stride", Axes{1, kernel.between(1, 2)}},
                        {"padding", Axes{1, 1, 1, 0}},
                        {"dilation", Axes{1, 1}},
                        {"groups", 1},
                        {"wide", true}};
  if (left == UInt8) attributes.set("padding_value", 7);
  return kernel.source(kernel.op("conv2d", {x, w}, attributes), channels_last);
}

void expect_sums_of_vectors(const Target& target) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    KernelCase kernel(seed);
    const KernelSource source = any_product(kernel, seed);
    const std::vector<Tensor> inputs = inputs_of(kernel, source.body);
    ASSERT_EQ(codegen::schedule(source, target).micro_kernel, MicroKernel::Amx) << seed;
    EXPECT_EQ(bits_on(target, source, inputs), bits_on(wide_host(), source, inputs)) << seed;
  }
}

TEST(Amx, EmulatedTilesGiveTheSumsOfVectors) { expect_sums_of_vectors(emulated()); }

TEST(Amx, RealTilesGiveTheSumsOfVectors) {
  if (!host_target().has_amx) GTEST_SKIP() << "This processor has no AMX.";
  ASSERT_EQ(amx_refusal(), "");
  Target target = wide_host();
  target.has_amx = true;
  expect_sums_of_vectors(target);
}

TEST(Amx, CompilesToItsInstructionsAndLeavesFewRowsToVectors) {
  Target target = wide_host();
  target.name = "sapphirerapids";
  target.has_amx = target.has_vnni = true;
  const auto assembly = [&](int64_t rows, DType left, DType right) {
    KernelCase kernel(0);
    const Value x = kernel.builder().input("x", {left, {rows, 128}});
    const Value w =
        kernel.builder().input("w", {right, {128, 64}, {{0, 1}, 64, 0, interleave_for(left, right)}});
    return codegen::assembly_of(
        codegen::schedule(kernel.source(kernel.op("matmul", {x, w}, {{"wide", true}})), target), target);
  };
  const std::string bytes = assembly(32, UInt8, Int8);
  for (const char* instruction :
       {"ldtilecfg", "tilezero", "tileloadd", "tdpbusd\t%tmm7, %tmm5, %tmm3", "tilestored", "tilerelease"})
    EXPECT_THAT(bytes, HasSubstr(instruction));
  EXPECT_THAT(assembly(32, BFloat16, BFloat16), HasSubstr("tdpbf16ps"));
  EXPECT_THAT(assembly(4, UInt8, Int8),
              testing::AllOf(HasSubstr("vpdpbusd"), testing::Not(HasSubstr("tmm"))));
}

/// Its kernels get their last sum wrong.
class SpoiltCpu : public Device {
 public:
  Target target() const override { return cpu_->target(); }

  std::vector<std::shared_ptr<const Kernel>> load(std::span<KernelArtifact> artifacts, ThreadPool& pool,
                                                  const Progress& progress) override {
    const int64_t bytes = artifacts[0].source.anchor().type().bytes();
    return {std::make_shared<Spoilt>(cpu_->load(artifacts, pool, progress).at(0), bytes)};
  }

 private:
  class Spoilt : public Kernel {
   public:
    Spoilt(std::shared_ptr<const Kernel> kernel, int64_t bytes) : kernel_(std::move(kernel)), bytes_(bytes) {}

    void run(std::span<std::byte* const> buffers, ThreadPool& pool) const override {
      kernel_->run(buffers, pool);
      buffers.back()[bytes_ - 4] ^= std::byte{1};
    }

   private:
    std::shared_ptr<const Kernel> kernel_;
    int64_t bytes_;
  };

  std::unique_ptr<Device> cpu_ = make_cpu_device(emulated());
};

TEST(Amx, ItsCheckPassesRightTilesAndFindsOneWrongBit) {
  EXPECT_EQ(amx_difference(*make_cpu_device(emulated())), "");
  SpoiltCpu spoilt;
  EXPECT_THAT(amx_difference(spoilt), HasSubstr("differs from the portable one"));
}

}  // namespace
}  // namespace spanlight::test
