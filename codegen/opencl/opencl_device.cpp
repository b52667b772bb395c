#include "codegen/opencl/opencl_device.h"

#include <algorithm>
#include <array>
#include <utility>

#include "codegen/opencl/backend.h"
#include "codegen/opencl/context.h"
#include "codegen/opencl/source.h"
#include "codegen/schedule/common/faults.h"
#include "codegen/schedule/gpu/tuning.h"

namespace spanlight {
namespace {

using namespace codegen;
using namespace codegen::opencl;

/// A build has a fixed cost, and in PoCL each kernel's cost grows with the size of its program.
constexpr size_t kKernelsPerBuild = 24;

using FaultRecord = std::array<int64_t, 2>;

class OpenClKernel : public Kernel {
 public:
  /// `program` was number `number` in the source of `built`.
  OpenClKernel(std::shared_ptr<Context> context, const LoopProgram& program, cl_program built, size_t number)
      : context_(std::move(context)), checks_(program.checks), temporaries_(program.buffers.size()) {
    for (const Phase& phase : program.phases) {
      cl_int status = CL_SUCCESS;
      OwnedKernel kernel(
          clCreateKernel(built, opencl_function_name(number, launches_.size()).c_str(), &status));
      check(status, "clCreateKernel");
      launches_.push_back({std::move(kernel), parameters_of(program, phase), phase.tasks, phase.group_size});
    }
    for (size_t index = 0; index < program.buffers.size(); ++index) {
      const Buffer& buffer = program.buffers[index];
      if (buffer.space == AddressSpace::Temporary) temporaries_[index] = context_->allocate(buffer.bytes());
    }
    clear_records();
  }

  /// The work-group size that it must be scheduled anew for, as when it takes many registers; 0 if none.
  int64_t exceeded_group_size() const {
    for (const Launch& launch : launches_) {
      const auto most =
          static_cast<int64_t>(query<size_t>(clGetKernelWorkGroupInfo, launch.kernel.get(),
                                             context_->hardware().device, CL_KERNEL_WORK_GROUP_SIZE));
      if (most < launch.group_size) return most;
    }
    return 0;
  }

  void run(std::span<std::byte* const> buffers, ThreadPool& /*pool*/) const override {
    std::vector<std::byte*> arguments;
    for (const Launch& launch : launches_) {
      arguments.clear();
      for (const size_t number : launch.parameters)
        arguments.push_back(number < buffers.size() ? buffers[number] : temporaries_[number].get());
      context_->launch(launch.kernel.get(), arguments, launch.groups, launch.group_size);
    }
  }

  void raise_fault() const override {
    for (const IndexCheck& index_check : checks_) {
      FaultRecord record{};
      context_->download(temporaries_[index_check.buffer].get(), reinterpret_cast<std::byte*>(record.data()),
                         sizeof(record));
      if (record != FaultRecord{}) clear_records();
      raise_if_faulty(index_check, record);
    }
  }

 private:
  struct Launch {
    OwnedKernel kernel;
    std::vector<size_t> parameters;
    int64_t groups = 0;
    int64_t group_size = 0;
  };

  void clear_records() const {
    const std::array<std::byte, sizeof(FaultRecord)> zeros{};
    for (const IndexCheck& index_check : checks_)
      context_->upload(zeros.data(), temporaries_[index_check.buffer].get(), zeros.size());
  }

  std::shared_ptr<Context> context_;
  std::vector<IndexCheck> checks_;
  /// By the number of the buffer.
  std::vector<std::shared_ptr<std::byte>> temporaries_;
  std::vector<Launch> launches_;
};

class OpenClDevice : public Device {
 public:
  explicit OpenClDevice(Hardware hardware) : context_(std::make_shared<Context>(std::move(hardware))) {}

  DeviceQueue* queue() override { return context_.get(); }
  Target target() const override { return context_->hardware().target; }
  bool limits_depend_on_code() const override { return true; }

  std::vector<std::shared_ptr<const Kernel>> load(std::span<KernelArtifact> artifacts, ThreadPool& pool,
                                                  const Progress& progress) override {
    if (const Hardware& hardware = context_->hardware(); hardware.is_gpu && is_tuning_wanted()) {
      tune_kernels(artifacts, {*context_, hardware.description, KernelCache::of_user()}, pool,
                   [&](std::span<KernelArtifact> trials) { return compile(trials, {}); });
    }
    return compile(artifacts, progress);
  }

 private:
  std::vector<std::shared_ptr<const Kernel>> compile(std::span<KernelArtifact> artifacts,
                                                     const Progress& progress) const {
    std::vector<std::shared_ptr<const Kernel>> kernels;
    while (kernels.size() < artifacts.size()) {
      const std::span<KernelArtifact> rest = artifacts.subspan(kernels.size());
      build(rest.first(std::min(rest.size(), kKernelsPerBuild)), kernels);
      if (progress) progress(kernels.size());
    }
    return kernels;
  }

  void build(std::span<KernelArtifact> artifacts, std::vector<std::shared_ptr<const Kernel>>& kernels) const {
    std::vector<LoopProgram> programs;
    for (const KernelArtifact& artifact : artifacts)
      programs.push_back(schedule_for_gpu(artifact.source, artifact.target));
    const OwnedProgram built = context_->build(opencl_source(programs));
    for (size_t number = 0; number < programs.size(); ++number) {
      auto kernel = std::make_shared<OpenClKernel>(context_, programs[number], built.get(), number);
      if (const int64_t most = kernel->exceeded_group_size(); most > 0) {
        artifacts[number].target.group_size = most;
        build(artifacts.subspan(number, 1), kernels);
      } else {
        record_schedule(programs[number], artifacts[number].source.plan);
        kernels.push_back(std::move(kernel));
      }
    }
  }

  std::shared_ptr<Context> context_;
};

std::string write_code(const KernelArtifact& kernel, std::string_view form) {
  const LoopProgram program = schedule_for_gpu(kernel.source, kernel.target);
  if (auto text = write_loop_form(program, form)) return *std::move(text);
  return opencl_source(std::vector{program});
}

DeviceStatus status_of(const Hardware& hardware, size_t index) {
  const bool is_usable = hardware.why_unusable.empty();
  return {cat("opencl:", index), is_usable,
          is_usable ? hardware.description
                    : cat(hardware.description, "; unusable, since ", hardware.why_unusable),
          hardware.memory_bytes};
}

Hardware usable_hardware(int index) {
  std::vector<Hardware> all = find_hardware();
  require(index >= 0 && index < std::ssize(all), "There is no opencl:", index,
          ". This machine's last OpenCL device is opencl:", all.size() - 1, '.');
  const DeviceStatus status = status_of(all[index], index);
  require(status.available, status.name, " is ", status.description, '.');
  return std::move(all[index]);
}

}  // namespace

BackendFunctions OpenClBackend::functions() {
  return {open_opencl, survey_opencl, [] { return Target{.name = "an OpenCL GPU"}; }, write_code};
}

std::vector<DeviceStatus> survey_opencl() {
  std::vector<DeviceStatus> devices;
  try {
    for (const Hardware& hardware : find_hardware()) devices.push_back(status_of(hardware, devices.size()));
  } catch (const Error& error) {
    devices.push_back({"opencl:0", false, error.what()});
  }
  return devices;
}

std::shared_ptr<Device> open_opencl(int index) {
  return std::make_shared<OpenClDevice>(usable_hardware(index));
}

std::shared_ptr<Device> open_opencl_as(int index, const Target& target) {
  Hardware hardware = usable_hardware(index);
  hardware.target = target;
  return std::make_shared<OpenClDevice>(std::move(hardware));
}

}  // namespace spanlight
