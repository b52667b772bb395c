#include "core/runtime/device_loads.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/ops/op.h"
#include "core/support/quantities.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

struct LoadsByName {
  std::map<std::string, DeviceLoad> devices;
  std::map<std::pair<std::string, std::string>, CopyRoute> routes;

  void add_copy(const Graph& graph, const Node& copy) {
    CopyRoute& route = routes[{to_string(graph.producer(copy.inputs[0]).device), to_string(copy.device)}];
    ++route.copies;
    route.bytes += copy.type().bytes();
    route.spans.push_back(copy.home());
  }

  void add(const Graph& graph) {
    for (const NodePtr& node : graph.nodes()) {
      for (const auto& region : node->regions) add(*region);
      if (node->is("device_copy")) {
        add_copy(graph, *node);
      } else if (!node->is("input") && !node->is("constant")) {
        DeviceLoad& load = devices[to_string(node->device)];
        load.flops += flops(graph, *node);
        load.spans.push_back(node->home());
      }
    }
  }
};

}  // namespace

DeviceLoads device_loads(const Graph& graph, const MemoryUse& memory) {
  LoadsByName found;
  found.add(graph);
  for (const auto& [device, bytes] : memory.by_device) found.devices[device].memory = bytes;
  DeviceLoads loads;
  for (auto& [device, load] : found.devices) loads.devices.emplace_back(std::move(load)).device = device;
  for (auto& [ends, route] : found.routes) {
    std::tie(route.from, route.to) = ends;
    loads.routes.push_back(std::move(route));
  }
  return loads;
}

std::optional<int64_t> capacity_of(const std::string& device, std::span<const DeviceStatus> devices) {
  const auto found = std::ranges::find(devices, device, &DeviceStatus::name);
  const bool is_known = found != devices.end() && found->available && found->memory_bytes > 0;
  return is_known ? std::optional(found->memory_bytes) : std::nullopt;
}

std::string fit_text(int64_t bytes, std::optional<int64_t> capacity) {
  if (!capacity) return "unknown";
  const auto room = static_cast<double>(*capacity);
  if (bytes > *capacity) return "no, over " + quantity_text(room, "B");
  return cat("yes, ", share_text(static_cast<double>(bytes), room), " of ", quantity_text(room, "B"));
}

}  // namespace spanlight
