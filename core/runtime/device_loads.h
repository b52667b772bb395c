// What a final graph asks of each device, and what it copies between them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/runtime/memory_use.h"

namespace spanlight {

struct DeviceLoad {
  /// `cuda:0`
  std::string device;
  /// In one run. The body of a loop counts once.
  int64_t flops = 0;
  MemoryBytes memory;
  /// The homes of its ops.
  std::vector<SpanId> spans;
};

/// All the copies from one device to another, in one run.
struct CopyRoute {
  std::string from;
  std::string to;
  int64_t copies = 0;
  int64_t bytes = 0;
  /// Their homes.
  std::vector<SpanId> spans;
};

/// Both lists are in the order of their names.
struct DeviceLoads {
  std::vector<DeviceLoad> devices;
  std::vector<CopyRoute> routes;
};

/// `memory` is that of the same graph.
DeviceLoads device_loads(const Graph& graph, const MemoryUse& memory);

/// The memory that a device has. Absent where this machine lacks the device, or it does not say.
std::optional<int64_t> capacity_of(const std::string& device, std::span<const DeviceStatus> devices);
/// `yes, 12.5% of 8.00 GB`, `no, over 8.00 GB` or `unknown`.
std::string fit_text(int64_t bytes, std::optional<int64_t> capacity);

}  // namespace spanlight
