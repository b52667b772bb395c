#include "app/backends/backends.h"

#include <algorithm>
#include <set>

#include "app/backends/modules.h"
#include "app/backends/registered.h"
#include "app/program/memory.h"
#include "codegen/llvm/amx_check.h"
#include "codegen/llvm/cpu_device.h"

namespace spanlight {
namespace {

/// In the order of `all_backends`.
const std::vector<BackendFunctions>& all_functions() {
  static const auto all =
      std::apply([](auto... backend) { return std::vector<BackendFunctions>{backend.functions()...}; },
                 RegisteredBackends{});
  return all;
}

}  // namespace

const BackendFunctions& functions_of(const VirtualDevice& device, Backend backend) {
  for (size_t index = 0; index < all_functions().size(); ++index) {
    const BackendInfo& info = all_backends()[index];
    if (info.kind == device.kind && info.backend == backend) return all_functions()[index];
  }
  fail("Spanlight has no ", backend, " backend for ", device, ".");
}

std::shared_ptr<Device> open_device(const VirtualDevice& device, Backend backend) {
  if (const auto open = functions_of(device, backend).open) return open(device.index.value_or(0));
  const std::string& library = find_backend(all_backends(), *device.kind, backend)->title;
  std::shared_ptr<Device> opened;
  reinterpret_cast<DeviceModule*>(load_module(to_string(backend), library))(opened);
  return opened;
}

Machine this_machine() {
  Machine machine{host_target()};
  for (const BackendFunctions& functions : all_functions()) {
    if (functions.patterns) machine.pattern_tables.push_back(&functions.patterns());
  }
  return machine;
}

std::vector<Problem> machine_problems(const Graph& graph) {
  std::vector<Problem> problems;
  if (host_target().has_amx && could_use_amx(graph) && !amx_refusal().empty()) {
    problems.push_back({Severity::Warning, cat("This processor's AMX is not used, since ", amx_refusal(),
                                               ". Vector instructions take its place.")});
  }
  std::set<std::string> asked;
  for (const Node* node : graph.all_nodes()) {
    const VirtualDevice& device = node->device;
    if (!device.kind || device.is_host() || !asked.insert(to_string(device)).second) continue;
    const auto warning = functions_of(device, kNative).warning;
    if (std::string text = warning ? warning(device.index.value_or(0), graph) : ""; !text.empty())
      problems.push_back({Severity::Warning, std::move(text)});
  }
  return problems;
}

bool needs_new_process() {
  return std::ranges::any_of(all_functions(), [](const BackendFunctions& functions) {
    return functions.needs_new_process && functions.needs_new_process();
  });
}

std::vector<DeviceStatus> survey_devices(DeviceKind kind) {
  const auto survey = functions_of({.kind = kind}, kNative).survey;
  std::vector<DeviceStatus> devices = survey ? survey() : std::vector<DeviceStatus>();
  if (kind == kCpu) {
    for (DeviceStatus& device : devices) device.memory_bytes = total_memory().value_or(0);
  }
  return devices;
}

std::vector<DeviceStatus> survey_devices() {
  std::vector<DeviceStatus> devices;
  for (const BackendInfo& info : all_backends()) {
    if (info.backend != kNative) continue;
    for (DeviceStatus& device : survey_devices(info.kind)) devices.push_back(std::move(device));
  }
  return devices;
}

}  // namespace spanlight
