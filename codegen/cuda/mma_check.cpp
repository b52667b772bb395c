#include "codegen/cuda/mma_check.h"

#include <algorithm>
#include <array>

#include "core/ops/builder.h"
#include "core/runtime/executor.h"
#include "core/runtime/thread_pool.h"

namespace spanlight::cuda {
namespace {

/// Small whole numbers without a short period, so that every order of a sum gives the same bits.
std::shared_ptr<std::byte> pattern(const TensorType& type, DeviceQueue& queue) {
  Tensor tensor = Tensor::allocate(type.plain());
  const int64_t least = type.dtype == DType::UInt8 ? 0 : -125;
  for (int64_t offset = 0; offset < type.elements(); ++offset)
    tensor.set_number(offset, static_cast<double>(least + ((offset * (offset + 3) / 2) % 251)));
  std::shared_ptr<std::byte> handle = queue.allocate(type.bytes());
  queue.upload(tensor.data.get(), handle.get(), type.bytes());
  return handle;
}

bool agrees(DType dtype, const Target& target, DeviceQueue& queue, const codegen::CompileAll& compile) {
  const TensorType left{dtype, {21, 64}, {}};
  const TensorType right{dtype == DType::UInt8 ? DType::Int8 : dtype, {64, 28}, Layout::permuted({1, 0})};
  NodeIds ids;
  Builder builder(ids);
  builder.stamp({.spans = {SpanId{}}});
  const Value product =
      builder.op("matmul", {builder.input("left", left), builder.input("right", right)},
                 dtype == DType::Float32 ? Attributes{{"tf32", true}} : Attributes{{"wide", true}});
  const TensorType sums = builder.type(product);
  const KernelSource source{"mma_check", builder.finish({product}), {KernelKind::Matmul, product.node}};
  std::array artifacts{KernelArtifact{source, target}, KernelArtifact{source, without_mma(target)}};
  const std::array operands{pattern(left, queue), pattern(right, queue)};
  ThreadPool pool(1);
  std::vector<Tensor> results;
  for (const auto& kernel : compile(artifacts)) {
    const Tensor result{sums, queue.allocate(sums.bytes()), {}};
    kernel->run(std::array{operands[0].get(), operands[1].get(), result.data.get()}, pool);
    results.push_back(downloaded(result, queue));
  }
  return std::ranges::equal(results[0].elements<int32_t>(), results[1].elements<int32_t>());
}

}  // namespace

std::string mma_difference(const Target& target, DeviceQueue& queue, const codegen::CompileAll& compile) {
  using enum DType;
  for (const auto& [dtype, is_taken] : {std::pair{Float16, target.has_mma},
                                        {BFloat16, target.has_bfloat16_mma},
                                        {Float32, target.has_tf32_mma},
                                        {UInt8, target.has_mma},
                                        {Int8, target.has_mma}}) {
    if (is_taken && !agrees(dtype, target, queue, compile))
      return cat("their product of ", dtype, " differs from the portable one");
  }
  return {};
}

Target without_mma(Target target) {
  target.has_mma = target.has_bfloat16_mma = target.has_tf32_mma = false;
  return target;
}

}  // namespace spanlight::cuda
