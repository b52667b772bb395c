#include "app/program/runnable.h"

#include "app/program/memory.h"
#include "core/runtime/device_queue.h"

namespace spanlight {

Runnable::Runnable(std::shared_ptr<const Graph> graph, const Origins& origins, ProgramOptions options)
    : graph_(std::move(graph)) {
  require_memory_to_run(*graph_);
  options.devices = [this, open = options.devices](const VirtualDevice& device, Backend backend) {
    std::shared_ptr<Device> opened = open(device, backend);
    if (backend == kNative) devices_[to_string(device)] = opened;
    return opened;
  };
  program_ = std::make_unique<Program>(graph_, origins, options);
}

Tensor Runnable::on_host(const PlanStep& step, const Tensor& result) const {
  const VirtualDevice& device = step.node->device;
  DeviceQueue* queue = device.is_host() ? nullptr : devices_.at(to_string(device))->queue();
  if (!queue) return result;
  Tensor copy = Tensor::allocate(result.type);
  if (result.type.bytes() > 0) queue->download(result.data.get(), copy.data.get(), result.type.bytes());
  return copy;
}

}  // namespace spanlight
