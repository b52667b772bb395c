#include "app/backends/backends.h"

#include "app/backends/modules.h"
#include "codegen/cuda/cuda_device.h"
#include "codegen/llvm/cpu_device.h"
#include "codegen/offload/dnnl/device.h"
#include "codegen/offload/dnnl/patterns.h"
#include "codegen/opencl/opencl_device.h"
#include "core/runtime/thread_pool.h"

namespace spanlight {
namespace {

struct Registration {
  DeviceKind kind;
  Backend backend;
  /// Throws where there is no such device.
  std::shared_ptr<Device> (*open)(int index);
  /// Null for a backend that brings no devices of its own.
  std::vector<DeviceStatus> (*survey)();
  /// Null for a backend that takes every op.
  const PatternTable& (*patterns)() = nullptr;
};

std::shared_ptr<Device> open_cpu(int index) {
  require(index == 0, "All of this machine's cores are cpu:0.");
  return make_cpu_device();
}

std::shared_ptr<Device> open_dnnl(int /*index*/) {
  std::shared_ptr<Device> device;
  reinterpret_cast<decltype(&spanlight_dnnl_module)>(load_module("dnnl", "oneDNN"))(device);
  return device;
}

std::vector<DeviceStatus> survey_cpu() {
  const Target target = host_target();
  return {{"cpu:0", true,
           cat(target.name, ", ", ThreadPool().size(), " threads, ", target.vector_bytes * 8,
               "-bit vectors, ", target.l1_bytes / 1024, " KB L1, ", target.l2_bytes / 1024, " KB L2")}};
}

const std::vector<Registration>& registrations() {
  static const std::vector<Registration> all{
      {kCpu, kNative, open_cpu, survey_cpu},
      {DeviceKind::OpenCl, kNative, open_opencl, survey_opencl},
      {DeviceKind::Cuda, kNative, [](int index) { return open_cuda_device(index); },
       [] { return survey_cuda_devices(); }},
      {kCpu, kDnnl, open_dnnl, nullptr, dnnl_patterns},
  };
  return all;
}

}  // namespace

std::shared_ptr<Device> open_device(const VirtualDevice& device, Backend backend) {
  for (const Registration& registration : registrations()) {
    if (registration.kind == device.kind && registration.backend == backend)
      return registration.open(device.index.value_or(0));
  }
  fail("Spanlight has no ", backend, " backend for ", device, ".");
}

std::vector<const PatternTable*> pattern_tables() {
  std::vector<const PatternTable*> tables;
  for (const Registration& registration : registrations()) {
    if (registration.patterns) tables.push_back(&registration.patterns());
  }
  return tables;
}

std::vector<DeviceStatus> survey_devices() {
  std::vector<DeviceStatus> devices;
  for (const Registration& registration : registrations()) {
    if (!registration.survey) continue;
    for (DeviceStatus& device : registration.survey()) devices.push_back(std::move(device));
  }
  return devices;
}

}  // namespace spanlight
