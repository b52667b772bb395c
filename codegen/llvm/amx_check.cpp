#include "codegen/llvm/amx_check.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "codegen/llvm/cpu_device.h"
#include "core/ops/builder.h"
#include "core/runtime/thread_pool.h"
#include "core/target/micro_kernels.h"

namespace spanlight {
namespace {

/// Small whole numbers without a short period, so that every order of a sum gives the same bits.
Tensor pattern(const TensorType& type) {
  Tensor tensor = Tensor::allocate(type);
  const int64_t least = type.dtype == DType::UInt8 ? 0 : -125;
  for (int64_t offset = 0; offset < type.bytes() / size_of(type.dtype); ++offset)
    tensor.set_number(offset, static_cast<double>(least + ((offset * (offset + 3) / 2) % 251)));
  return tensor;
}

Tensor product_on(Device& cpu, const Tensor& left, const Tensor& right) {
  NodeIds ids;
  Builder builder(ids);
  builder.stamp({.spans = {SpanId{}}});
  const Value product = builder.op(
      "matmul", {builder.input("left", left.type), builder.input("right", right.type)}, {{"wide", true}});
  KernelArtifact artifact{{"amx_check", builder.finish({product}), {KernelKind::Matmul, product.node}},
                          cpu.target()};
  ThreadPool pool(1);
  Tensor result = Tensor::allocate(builder.type(product));
  cpu.load({&artifact, 1}, pool, {})
      .at(0)
      ->run(std::array{left.data.get(), right.data.get(), result.data.get()}, pool);
  return result;
}

std::string ask_for_tiles() {
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  if (syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0) return {};
  return cat("the system does not grant it (", std::generic_category().message(errno), ')');
}

}  // namespace

bool could_use_amx(const Graph& graph) {
  return std::ranges::any_of(graph.all_nodes(), [](const Node* node) {
    return !node->results.empty() && node->type().layout.interleave > 1;
  });
}

std::string amx_difference(Device& cpu) {
  const std::unique_ptr<Device> portable =
      make_cpu_device({.name = cpu.target().name, .vector_bytes = cpu.target().vector_bytes});
  for (const auto& [left_dtype, right_dtype] :
       {std::pair{DType::UInt8, DType::Int8}, {DType::BFloat16, DType::BFloat16}}) {
    const int64_t interleave = interleave_for(left_dtype, right_dtype);
    // Full tiles, tiles that are short in every direction, and a single one.
    for (const auto& [rows, words, panel] : {std::array<int64_t, 3>{64, 32, 64}, {39, 22, 48}, {7, 16, 16}}) {
      const Tensor left = pattern({left_dtype, {rows, words * interleave}, {}});
      const Tensor right =
          pattern({right_dtype, {words * interleave, panel + 5}, {{0, 1}, panel, 0, interleave}});
      const Tensor sums = product_on(cpu, left, right);
      const Tensor expected = product_on(*portable, left, right);
      if (!std::ranges::equal(sums.elements<int32_t>(), expected.elements<int32_t>()))
        return cat("its product of ", left.type, " by ", right.type.plain(),
                   " differs from the portable one");
    }
  }
  return {};
}

const std::string& amx_refusal() {
  static const std::string refusal = [] {
    const std::string denial = ask_for_tiles();
    return denial.empty() ? amx_difference(*make_cpu_device(host_target(), AmxTrust::Unchecked)) : denial;
  }();
  return refusal;
}

}  // namespace spanlight
