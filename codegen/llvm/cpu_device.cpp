#include "codegen/llvm/cpu_device.h"

#include <algorithm>

#include "codegen/llvm/amx_check.h"
#include "codegen/llvm/backend.h"
#include "codegen/llvm/jit.h"
#include "codegen/loops/index.h"
#include "codegen/schedule/common/compile_each.h"
#include "codegen/schedule/common/faults.h"
#include "codegen/schedule/cpu/schedule.h"
#include "core/ir/tensor.h"
#include "core/runtime/thread_pool.h"

namespace spanlight {
namespace {

using namespace codegen;

/// A phase that runs fewer instructions is over before another thread could join it.
constexpr double kCostWorthSharing = 10000;
constexpr int64_t kCacheLineBytes = 64;

/// The private memory of each thread, and what a kernel's phases hand on. The kernels that share it run one
/// at a time.
class Scratch {
 public:
  void reserve(int threads, int64_t bytes) {
    if (bytes <= bytes_ && threads <= threads_) return;
    threads_ = std::max(threads, threads_);
    bytes_ = std::max(bytes_, ceil_divide(bytes, kStep) * kStep);
    threads_in_block_ = bytes_ <= kMostJoinedBytes ? threads_ : 1;
    blocks_.resize(threads_ / threads_in_block_);
    for (auto& block : blocks_)
      block = Tensor::allocate({DType::UInt8, {threads_in_block_, bytes_}, {}}).data;
  }

  std::byte* shared(int64_t bytes) {
    if (bytes > shared_bytes_) shared_ = Tensor::allocate({DType::UInt8, {bytes}, {}}).data;
    shared_bytes_ = std::max(bytes, shared_bytes_);
    return shared_.get();
  }

  std::byte* of(int thread) const {
    return blocks_[thread / threads_in_block_].get() + (thread % threads_in_block_ * bytes_);
  }

 private:
  /// Two threads fill a huge page.
  static constexpr int64_t kStep = int64_t{1} << 20U;
  /// A sort has room for a whole row in each thread, and touches only its own part. The system would refuse
  /// all of that as one block.
  static constexpr int64_t kMostJoinedBytes = 16 * kStep;

  int threads_ = 0;
  int threads_in_block_ = 1;
  int64_t bytes_ = 0;
  std::vector<std::shared_ptr<std::byte>> blocks_;
  int64_t shared_bytes_ = 0;
  std::shared_ptr<std::byte> shared_;
};

class CpuKernel : public Kernel {
 public:
  CpuKernel(const LoopProgram& program, std::shared_ptr<Jit> jit, std::shared_ptr<Scratch> scratch)
      : jit_(std::move(jit)),
        scratch_(std::move(scratch)),
        buffers_(program.buffers),
        checks_(program.checks) {
    const std::vector<PhaseFunction*> functions = jit_->load(program);
    for (size_t index = 0; index < functions.size(); ++index) {
      const Phase& phase = program.phases[index];
      steps_.push_back(
          {functions[index], phase.tasks, estimate_cost(program, phase.body) >= kCostWorthSharing});
    }
    for (const Buffer& buffer : buffers_) {
      const bool is_shared = buffer.space == AddressSpace::Temporary;
      int64_t& bytes = is_shared ? shared_bytes_ : scratch_bytes_;
      scratch_offsets_.push_back(bytes);
      if (is_shared || is_in_thread_memory(buffer))
        bytes += ceil_divide(buffer.bytes(), kCacheLineBytes) * kCacheLineBytes;
    }
  }

  void run(std::span<std::byte* const> buffers, ThreadPool& pool) const override {
    std::byte* const shared = scratch_->shared(shared_bytes_);
    const auto faults_of = [&](const IndexCheck& check) {
      return std::span(reinterpret_cast<int64_t*>(shared + scratch_offsets_[check.buffer]),
                       buffers_[check.buffer].bytes() / sizeof(int64_t));
    };
    for (const IndexCheck& check : checks_) std::ranges::fill(faults_of(check), 0);
    // One list for each thread, where they differ.
    const int lists = scratch_bytes_ > 0 ? pool.size() : 1;
    scratch_->reserve(lists, scratch_bytes_);
    std::vector<std::byte*> addresses;
    addresses.reserve(lists * buffers_.size());
    for (int thread = 0; thread < lists; ++thread) {
      addresses.insert(addresses.end(), buffers.begin(), buffers.end());
      for (size_t index = buffers.size(); index < buffers_.size(); ++index) {
        const bool is_shared = buffers_[index].space == AddressSpace::Temporary;
        addresses.push_back((is_shared ? shared : scratch_->of(thread)) + scratch_offsets_[index]);
      }
    }
    for (const Step& step : steps_) {
      const auto run_tasks = [&](const ThreadPool::Batch& batch) {
        step.function(addresses.data() + (batch.thread % lists * buffers_.size()), batch.begin, batch.end,
                      batch.previous);
      };
      if (step.is_shared) {
        pool.parallel_for(step.tasks, run_tasks);
      } else {
        run_tasks({.end = step.tasks});
      }
    }
    for (const IndexCheck& check : checks_) raise_if_faulty(check, faults_of(check));
  }

 private:
  struct Step {
    PhaseFunction* function = nullptr;
    int64_t tasks = 0;
    bool is_shared = false;
  };

  std::shared_ptr<Jit> jit_;
  std::shared_ptr<Scratch> scratch_;
  std::vector<Buffer> buffers_;
  std::vector<int64_t> scratch_offsets_;
  int64_t scratch_bytes_ = 0;
  int64_t shared_bytes_ = 0;
  std::vector<IndexCheck> checks_;
  std::vector<Step> steps_;
};

class CpuDevice : public Device {
 public:
  CpuDevice(Target target, AmxTrust trust)
      : target_(std::move(target)),
        checks_amx_(trust == AmxTrust::Checked && target_.has_amx && !target_.emulates_amx) {}

  Target target() const override { return target_; }
  bool limits_depend_on_code() const override { return checks_amx_; }

  std::vector<std::shared_ptr<const Kernel>> load(std::span<KernelArtifact> artifacts, ThreadPool& pool,
                                                  const Progress& progress) override {
    if (artifacts.empty()) return {};
    for (KernelArtifact& artifact : artifacts) {
      if (checks_amx_ && could_use_amx(artifact.source.body) && !amx_refusal().empty())
        artifact.target.has_amx = false;
    }
    const KernelCache cache = KernelCache::of_user();
    const auto jit = std::make_shared<Jit>(target_, cache);
    const auto scratch = std::make_shared<Scratch>();
    auto kernels = compile_each(artifacts, pool, progress, [&](KernelArtifact& artifact) {
      const LoopProgram program = schedule(artifact.source, artifact.target);
      record_schedule(program, artifact.source.plan);
      return std::make_shared<CpuKernel>(program, jit, scratch);
    });
    if (jit->compiled_count() > 0) cache.trim();
    return kernels;
  }

 private:
  Target target_;
  bool checks_amx_;
};

std::shared_ptr<Device> open_cpu(int index) {
  require(index == 0, "All of this machine's cores are cpu:0.");
  return make_cpu_device();
}

std::string narrow_instructions(const Target& target) {
  return cat(target.has_vnni ? ", VNNI" : "", target.has_avx512_bf16 ? ", avx512_bf16" : "",
             target.has_amx ? ", AMX" : "");
}

std::vector<DeviceStatus> survey_cpu() {
  const Target target = host_target();
  return {{"cpu:0", true,
           cat(target.name, ", ", ThreadPool().size(), " threads, ", target.vector_bytes * 8,
               "-bit vectors, ", target.l1_bytes / 1024, " KB L1, ", target.l2_bytes / 1024, " KB L2",
               narrow_instructions(target))}};
}

std::string write_code(const KernelArtifact& kernel, std::string_view form) {
  const LoopProgram program = schedule(kernel.source, kernel.target);
  if (auto text = write_loop_form(program, form)) return *std::move(text);
  return form == "llvm" ? llvm_ir_of(program, kernel.target) : assembly_of(program, kernel.target);
}

}  // namespace

BackendFunctions CpuBackend::functions() { return {open_cpu, survey_cpu, host_target, write_code}; }

std::unique_ptr<Device> make_cpu_device(Target target, AmxTrust trust) {
  return std::make_unique<CpuDevice>(std::move(target), trust);
}

}  // namespace spanlight
