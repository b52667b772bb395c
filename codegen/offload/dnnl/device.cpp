#include "codegen/offload/dnnl/device.h"

#include <omp.h>

#include <algorithm>
#include <map>

#include "codegen/offload/dnnl/primitive.h"
#include "core/runtime/thread_pool.h"

namespace spanlight {
namespace {

using onednn::Argument;

/// Below this, waking the other threads takes longer than the loop.
constexpr int64_t kFewestForThreads = 16384;

/// NaN stays NaN. It runs on oneDNN's threads, which are awake and have just written the values.
void clamp(float* values, int64_t count, onednn::Bounds bounds) {
  const float low = bounds.low;
  const float high = bounds.high;
#pragma omp parallel for simd firstprivate(values, low, high) if (parallel : count >= kFewestForThreads)
  for (int64_t index = 0; index < count; ++index) {
    const float raised = values[index] < low ? low : values[index];
    values[index] = raised > high ? high : raised;
  }
}

/// The patterns have asked the processor, but ONEDNN_MAX_CPU_ISA can hold oneDNN back from what that has.
void check_instructions(const KernelSource& source) {
  using enum dnnl::cpu_isa;
  const dnnl::cpu_isa isa = dnnl::get_effective_cpu_isa();
  const bool is_before_vnni = isa == sse41 || isa == avx || isa == avx2;
  const auto reads = [&](DType dtype) {
    return std::ranges::any_of(source.body.inputs(),
                               [&](NodeId id) { return source.body[id].type().dtype == dtype; });
  };
  require(!reads(DType::Int8) || !(is_before_vnni || isa == avx512_core), "oneDNN cannot run ", source.name,
          " in int8: its sums would saturate without VNNI, which ONEDNN_MAX_CPU_ISA may have turned off.");
  require(!reads(DType::BFloat16) || !(is_before_vnni || isa == avx2_vnni), "oneDNN cannot run ", source.name,
          " in bfloat16: that needs AVX-512, which ONEDNN_MAX_CPU_ISA may have turned off.");
}

class DnnlKernel final : public Kernel {
 public:
  DnnlKernel(const Graph& body, const dnnl::engine& engine)
      : engine_(engine),
        stream_(engine),
        described_(onednn::describe(body, engine)),
        primitive_(described_.description) {}

  void run(std::span<std::byte* const> buffers, ThreadPool& pool) const override {
    omp_set_num_threads(pool.size());
    std::unordered_map<int, dnnl::memory> memories;
    for (const Argument& argument : described_.arguments) {
      const dnnl::memory::desc seen = described_.description.query_md(dnnl::query::exec_arg_md, argument.key);
      memories.emplace(argument.key,
                       dnnl::memory(seen, engine_, arranged(argument, buffers[argument.buffer])));
    }
    primitive_.execute(stream_, memories);
    const Argument& result = described_.arguments.back();
    if (result.held != result.needed)
      reorder(stores_.at({result.key, nullptr}), {result.held, engine_, buffers.back()});
    stream_.wait();
    if (const auto& bounds = described_.clamp)
      clamp(reinterpret_cast<float*>(buffers.back()), element_count(result.held.get_dims()), *bounds);
  }

 private:
  /// Memory that holds the argument as the primitive needs it.
  void* arranged(const Argument& argument, std::byte* buffer) const {
    if (argument.held == argument.needed) return buffer;
    const auto [entry, is_new] = stores_.try_emplace({argument.key, argument.is_constant ? buffer : nullptr},
                                                     argument.needed, engine_);
    auto* store = static_cast<std::byte*>(entry->second.get_data_handle());
    const auto& frame = argument.frame;
    if (is_new && frame) std::fill_n(store, argument.needed.get_size(), frame->fill);
    if (argument.key != DNNL_ARG_DST && (is_new || !argument.is_constant))
      reorder({argument.held, engine_, buffer},
              frame ? dnnl::memory(frame->interior, engine_, store) : entry->second);
    return store;
  }

  void reorder(dnnl::memory from, dnnl::memory to) const {
    dnnl::reorder(from, to).execute(stream_, from, to);
  }

  dnnl::engine engine_;
  mutable dnnl::stream stream_;
  onednn::Primitive described_;
  dnnl::primitive primitive_;
  /// By argument and, for a constant, by its address, since layers with different weights share a kernel.
  /// Each constant is packed on its first run.
  mutable std::map<std::pair<int, const std::byte*>, dnnl::memory> stores_;
};

class DnnlDevice final : public Device {
 public:
  Target target() const override { return {}; }

  std::vector<std::shared_ptr<const Kernel>> load(std::span<KernelArtifact> artifacts, ThreadPool& pool,
                                                  const Progress& progress) override {
    // A primitive is tuned to the number of threads that it was made under.
    omp_set_num_threads(pool.size());
    std::vector<std::shared_ptr<const Kernel>> kernels;
    for (const KernelArtifact& artifact : artifacts) {
      const KernelSource& source = artifact.source;
      check_instructions(source);
      try {
        kernels.push_back(std::make_shared<DnnlKernel>(source.body, engine_));
      } catch (const dnnl::error& error) {
        fail("oneDNN refused the kernel ", source.name, ": ", error.what());
      }
      if (progress) progress(kernels.size());
    }
    return kernels;
  }

 private:
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
};

}  // namespace
}  // namespace spanlight

void spanlight_dnnl_module(std::shared_ptr<spanlight::Device>& device) {
  device = std::make_shared<spanlight::DnnlDevice>();
}
