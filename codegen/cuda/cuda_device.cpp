#include "codegen/cuda/cuda_device.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>

#include "codegen/cuda/architecture.h"
#include "codegen/cuda/backend.h"
#include "codegen/cuda/mma_check.h"
#include "codegen/cuda/ptx.h"
#include "codegen/schedule/common/compile_each.h"
#include "codegen/schedule/common/faults.h"
#include "codegen/schedule/gpu/schedule.h"
#include "core/ir/op_definition.h"
#include "core/ops/precisions.h"
#include "core/runtime/thread_pool.h"

namespace spanlight {
namespace {

using namespace codegen;
using namespace cuda;

class CudaKernel : public Kernel {
 public:
  CudaKernel(std::shared_ptr<Context> context, const LoopProgram& program, int architecture)
      : module_(std::move(context), compile_to_ptx(program, architecture)),
        checks_(program.checks),
        first_scratch_(std::ranges::find(program.buffers, AddressSpace::Output, &Buffer::space) -
                       program.buffers.begin() + 1) {}

  void run(std::span<std::byte* const> buffers, ThreadPool& /*pool*/) const override { module_.run(buffers); }

  void raise_fault() const override {
    const std::optional<Module::Fault> fault = module_.take_fault();
    for (const IndexCheck& check : checks_) {
      if (fault && first_scratch_ + fault->scratch == check.buffer) raise_if_faulty(check, fault->record);
    }
  }

 private:
  Module module_;
  std::vector<IndexCheck> checks_;
  /// The number of the program's buffer after its output.
  size_t first_scratch_;
};

bool could_use_mma(const Graph& graph) {
  const auto is_narrow = [](const Node* node) {
    if (rounds_to_tf32(*node)) return true;
    return !node->results.empty() && node->type().dtype != DType::Bool &&
           size_of(node->type().dtype) < size_of(DType::Float32);
  };
  const auto is_product = [](const Node* node) { return node->op->op_class == OpClass::Contraction; };
  return std::ranges::any_of(graph.all_nodes(), is_narrow) &&
         std::ranges::any_of(graph.all_nodes(), is_product);
}

class CudaDevice : public Device {
 public:
  explicit CudaDevice(std::shared_ptr<Context> context)
      : context_(std::move(context)),
        target_(target_for(architecture_for(context_->properties().capability))) {
    const DeviceProperties& properties = context_->properties();
    target_.group_size = std::min(target_.group_size, properties.max_block_threads);
    target_.local_bytes = std::min(target_.local_bytes, properties.max_shared_bytes);
    target_.unit_local_bytes = properties.max_shared_bytes;
    target_.compute_units = properties.multiprocessors;
  }

  DeviceQueue* queue() override { return context_.get(); }
  Target target() const override { return target_; }

  bool limits_depend_on_code() const override { return true; }

  std::vector<std::shared_ptr<const Kernel>> load(std::span<KernelArtifact> artifacts, ThreadPool& pool,
                                                  const Progress& progress) override {
    for (KernelArtifact& artifact : artifacts) {
      if (could_use_mma(artifact.source.body) && !mma_refusal().empty())
        artifact.target = without_mma(artifact.target);
    }
    if (is_tuning_wanted()) {
      tune_kernels(artifacts, {*context_, context_->properties().name, KernelCache::of_user()}, pool,
                   [&](std::span<KernelArtifact> trials) { return compile(trials, pool, {}); });
    }
    return compile(artifacts, pool, progress);
  }

  /// Why its tensor cores are not used, as a clause; empty where they are, or where it has none.
  /// A process checks each device once.
  std::string mma_refusal() const {
    static std::mutex mutex;
    static std::map<std::pair<DeviceHandle, std::string>, std::string> refusals;
    const std::scoped_lock lock(mutex);
    const std::pair key(context_->properties().handle, target_.name);
    if (!refusals.contains(key)) {
      ThreadPool pool(1);
      refusals[key] = mma_difference(
          target_, *context_, [&](std::span<KernelArtifact> trials) { return compile(trials, pool, {}); });
    }
    return refusals.at(key);
  }

 private:
  std::vector<std::shared_ptr<const Kernel>> compile(std::span<KernelArtifact> artifacts, ThreadPool& pool,
                                                     const Progress& progress) const {
    return compile_each(artifacts, pool, progress, [&](KernelArtifact& artifact) {
      const LoopProgram program = schedule_for_gpu(artifact.source, artifact.target);
      record_schedule(program, artifact.source.plan);
      return std::make_shared<CudaKernel>(context_, program, architecture_of(artifact.target));
    });
  }

  std::shared_ptr<Context> context_;
  Target target_;
};

std::shared_ptr<CudaDevice> open_device(int index, const std::string& library) {
  return std::make_shared<CudaDevice>(std::make_shared<Context>(std::make_shared<Driver>(library), index));
}

std::string write_code(const KernelArtifact& kernel, std::string_view form) {
  const LoopProgram program = schedule_for_gpu(kernel.source, kernel.target);
  if (auto text = write_loop_form(program, form)) return *std::move(text);
  const int architecture = architecture_of(kernel.target);
  return form == "llvm" ? llvm_ir_of(program, architecture) : compile_to_ptx(program, architecture).ptx;
}

DeviceStatus survey(const Driver& driver, int index) {
  const std::string name = cat("cuda:", index);
  try {
    const DeviceProperties device = properties_of(driver, index);
    int version = 0;
    driver.version(&version);
    return {name, true,
            cat(device.name, ", compute capability ", device.capability / 10, '.', device.capability % 10,
                " (PTX for sm_", architecture_for(device.capability), "), ", device.multiprocessors,
                " multiprocessors, ", device.memory_bytes >> 20, " MB, driver for CUDA ", version / 1000, '.',
                version % 1000 / 10),
            static_cast<int64_t>(device.memory_bytes)};
  } catch (const Error& error) {
    return {name, false, error.what()};
  }
}

}  // namespace

BackendFunctions CudaBackend::functions() {
  return {.open = [](int index) { return open_cuda_device(index); },
          .survey = [] { return survey_cuda_devices(); },
          .typical_target = [] { return target_for(); },
          .write_code = write_code,
          .warning = [](int index, const Graph& graph) { return cuda_warning(index, graph); },
          .needs_new_process = has_failed_fatally};
}

std::shared_ptr<Device> open_cuda_device(int index, const std::string& library) {
  return open_device(index, library);
}

std::string cuda_warning(int index, const Graph& graph, const std::string& library) {
  try {
    const std::string refusal = could_use_mma(graph) ? open_device(index, library)->mma_refusal() : "";
    if (refusal.empty()) return {};
    return cat("The tensor cores of cuda:", index, " are not used, since ", refusal,
               ". Plain multiply-adds take their place.");
  } catch (const Error&) {
    return {};  // A run says why the device cannot be used.
  }
}

std::vector<DeviceStatus> survey_cuda_devices(const std::string& library) {
  try {
    const Driver driver(library);
    int count = 0;
    driver.device_count(&count);
    std::vector<DeviceStatus> devices;
    for (int index = 0; index < std::max(count, 1); ++index) devices.push_back(survey(driver, index));
    return devices;
  } catch (const Error& error) {
    return {{"cuda:0", false, error.what()}};
  }
}

}  // namespace spanlight
