#include "codegen/cuda/cuda_device.h"

#include <algorithm>

#include "codegen/cuda/architecture.h"
#include "codegen/cuda/backend.h"
#include "codegen/cuda/ptx.h"
#include "codegen/schedule/common/compile_each.h"
#include "codegen/schedule/common/faults.h"
#include "codegen/schedule/gpu/schedule.h"

namespace spanlight {
namespace {

using namespace codegen;
using namespace cuda;

class CudaKernel : public Kernel {
 public:
  CudaKernel(std::shared_ptr<Context> context, const LoopProgram& program, int architecture)
      : module_(std::move(context), compile_to_ptx(program, architecture)), checks_(program.checks) {}

  void run(std::span<std::byte* const> buffers, ThreadPool& /*pool*/) const override {
    const std::optional<Module::Fault> fault = module_.run(buffers);
    for (const IndexCheck& check : checks_) {
      if (fault && fault->buffer == check.buffer) raise_if_faulty(check, fault->record);
    }
  }

 private:
  Module module_;
  std::vector<IndexCheck> checks_;
};

class CudaDevice : public Device {
 public:
  explicit CudaDevice(std::shared_ptr<Context> context)
      : context_(std::move(context)),
        target_(target_for(architecture_for(context_->properties().capability))) {
    const DeviceProperties& properties = context_->properties();
    target_.group_size = std::min(target_.group_size, properties.max_block_threads);
    target_.local_bytes = std::min(target_.local_bytes, properties.max_shared_bytes);
    target_.compute_units = properties.multiprocessors;
  }

  DeviceQueue* queue() override { return context_.get(); }
  Target target() const override { return target_; }

  std::vector<std::shared_ptr<const Kernel>> load(std::span<KernelArtifact> artifacts, ThreadPool& pool,
                                                  const Progress& progress) override {
    return compile_each(artifacts, pool, progress, [&](KernelArtifact& artifact) {
      const LoopProgram program = schedule_for_gpu(artifact.source, artifact.target);
      record_schedule(program, artifact.source.plan);
      return std::make_shared<CudaKernel>(context_, program, architecture_of(artifact.target));
    });
  }

 private:
  std::shared_ptr<Context> context_;
  Target target_;
};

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
  return {[](int index) { return open_cuda_device(index); }, [] { return survey_cuda_devices(); },
          [] { return target_for(); }, write_code};
}

std::shared_ptr<Device> open_cuda_device(int index, const std::string& library) {
  return std::make_shared<CudaDevice>(std::make_shared<Context>(std::make_shared<Driver>(library), index));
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
