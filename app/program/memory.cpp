#include "app/program/memory.h"

#include <algorithm>

#include "core/runtime/memory_use.h"
#include "core/support/control_groups.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

/// The names that one version of control groups has for its files.
struct GroupFiles {
  const char* limit;
  const char* usage;
  /// Usage counts the pages of files, which give way.
  const char* cached;
  const char* cached_of_late;
};

constexpr GroupFiles kVersion1{"/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_inactive_file",
                               "total_active_file"};
constexpr GroupFiles kVersion2{"/memory.max", "/memory.current", "inactive_file", "active_file"};

std::optional<int64_t> room_in(const std::string& folder, const GroupFiles& files) {
  const std::optional<int64_t> limit = number_in(folder + files.limit);
  if (!limit) return std::nullopt;
  int64_t used = number_in(folder + files.usage).value_or(0);
  for (const char* key : {files.cached, files.cached_of_late})
    used -= number_in(folder + "/memory.stat", key).value_or(0);
  return std::max<int64_t>(*limit - std::max<int64_t>(used, 0), 0);
}

std::string in_units(double bytes) {
  return bytes >= 1e9 ? fixed(bytes / 1e9, 1) + " GB" : fixed(bytes / 1e6, 0) + " MB";
}

double bytes_of(const TensorType& type) { return type.is_static() ? static_cast<double>(type.bytes()) : 0; }

}  // namespace

std::optional<int64_t> available_memory(const std::string& root) {
  std::optional<int64_t> least = number_in(root + "/proc/meminfo", "MemAvailable:");
  if (least) *least = (*least + number_in(root + "/proc/meminfo", "SwapFree:").value_or(0)) * 1024;
  for (const ControlGroup& group : control_groups("memory", root)) {
    if (const auto room = room_in(group.folder, group.version == 1 ? kVersion1 : kVersion2))
      least = std::min(least.value_or(*room), *room);
  }
  return least;
}

std::optional<int64_t> total_memory(const std::string& root) {
  std::optional<int64_t> least = number_in(root + "/proc/meminfo", "MemTotal:");
  if (least) *least *= 1024;
  for (const ControlGroup& group : control_groups("memory", root)) {
    if (const auto limit = number_in(group.folder + (group.version == 1 ? kVersion1 : kVersion2).limit))
      least = std::min(least.value_or(*limit), *limit);
  }
  return least;
}

void require_memory(double bytes, const std::string& what) {
  // Reading the limits takes longer than so small an allocation.
  constexpr double kHarmless = 1 << 20;
  const std::optional<int64_t> available = bytes > kHarmless ? available_memory() : std::nullopt;
  if (!available || bytes <= static_cast<double>(*available)) return;
  fail(what, " needs ", in_units(bytes), " of memory, but only ", in_units(static_cast<double>(*available)),
       " is available. Try smaller input shapes or a narrower dtype, or free some memory.");
}

void require_memory_to_run(const Graph& graph, const Constants& known) {
  double weights = 0;
  for (const Node* node : graph.all_nodes()) {
    if (is_computed_constant(*node) && !known.contains(node->id)) weights += bytes_of(node->type());
  }
  double outputs = 0;
  for (const Value output : graph.outputs()) outputs += bytes_of(graph.type(output));
  const auto arena = static_cast<double>(host_arena_bytes(graph));
  require_memory(weights + arena + outputs,
                 cat("With ", in_units(weights), " of packed weights, ", in_units(arena),
                     " of intermediate values and ", in_units(outputs), " of outputs, this run"));
}

}  // namespace spanlight
