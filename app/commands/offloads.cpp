// `spanlight offloads`: what each device has to do and to hold, and where each imported op runs and why.
#include <algorithm>
#include <iterator>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "app/backends/backends.h"
#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "app/session/session.h"
#include "core/protocol/json.h"
#include "core/protocol/profile_files.h"
#include "core/runtime/device_loads.h"
#include "core/support/quantities.h"

namespace spanlight {
namespace {

struct Total {
  int64_t ops = 0;
  int64_t kernels = 0;
  std::set<uint32_t> regions;
};

/// A backend and a device.
using Place = std::pair<Backend, std::string>;

struct NativeFirst {
  bool operator()(const Place& left, const Place& right) const {
    return std::pair(left.first != kNative, left) < std::pair(right.first != kNative, right);
  }
};

struct Summary {
  std::map<Place, Total, NativeFirst> totals;
  /// The ops that were removed or folded.
  int64_t gone = 0;
  DeviceLoads loads;
  /// Those of this machine, of the kinds that the plan uses.
  std::vector<DeviceStatus> devices;
};

void count_kernels(const Graph& graph, Summary& summary) {
  for (const Group& group : graph.groups()) {
    const Node& last = graph[group.nodes.back()];
    Total& total = summary.totals[{last.backend, to_string(last.device)}];
    ++total.kernels;
    if (last.offload) total.regions.insert(last.offload->region);
  }
  for (const NodePtr& node : graph.nodes()) {
    for (const auto& region : node->regions) count_kernels(*region, summary);
  }
}

/// Loads no driver that a run would not.
std::vector<DeviceStatus> survey_kinds_of(const DeviceLoads& loads) {
  std::set<DeviceKind> kinds;
  for (const DeviceLoad& load : loads.devices) kinds.insert(parse_device(load.device).kind.value());
  std::vector<DeviceStatus> devices;
  for (const DeviceKind kind : kinds) std::ranges::move(survey_devices(kind), std::back_inserter(devices));
  return devices;
}

Summary summarise(const OffloadReport& report, const Graph& final_graph, const Origins& origins) {
  Summary summary{.loads = device_loads(final_graph, memory_use(final_graph, origins))};
  summary.devices = survey_kinds_of(summary.loads);
  for (const OffloadEntry& entry : report.entries)
    ++(entry.device.empty() ? summary.gone : summary.totals[{entry.backend, entry.device}].ops);
  count_kernels(final_graph, summary);
  return summary;
}

int64_t sum_of(const std::vector<CopyRoute>& routes, int64_t CopyRoute::* figure) {
  int64_t sum = 0;
  for (const CopyRoute& route : routes) sum += route.*figure;
  return sum;
}

Json load_json(const DeviceLoad& load, std::optional<int64_t> capacity) {
  const MemoryBytes& memory = load.memory;
  return {{"device", load.device},
          {"flops", load.flops},
          {"weights_bytes", memory.weights},
          {"state_bytes", memory.state},
          {"io_bytes", memory.io},
          {"arena_bytes", memory.arena},
          {"total_bytes", memory.total()},
          {"capacity_bytes", capacity ? Json(*capacity) : Json()},
          {"fits", capacity ? Json(memory.total() <= *capacity) : Json()}};
}

std::string as_json(const OffloadReport& report, const Summary& summary, const Origins& origins,
                    const OffloadsCommand& command) {
  const SpanNaming naming = command.naming;
  Json json;
  json["format"] = kJsonFormat;
  name_machine(json, machine_of(command.request.model));
  json["totals"] = Json::array();
  for (const auto& [place, total] : summary.totals) {
    Json& entry = json["totals"].emplace_back();
    entry["backend"] = to_string(place.first);
    entry["device"] = place.second;
    entry["ops"] = total.ops;
    entry["kernels"] = total.kernels;
    entry["regions"] = total.regions.size();
  }
  json["removed_or_folded"] = summary.gone;
  json["copies"] = sum_of(summary.loads.routes, &CopyRoute::copies);
  json["copied_bytes"] = sum_of(summary.loads.routes, &CopyRoute::bytes);
  json["copy_routes"] = Json::array();
  for (const CopyRoute& route : summary.loads.routes) {
    json["copy_routes"].push_back(
        {{"from", route.from}, {"to", route.to}, {"copies", route.copies}, {"bytes", route.bytes}});
  }
  json["devices"] = Json::array();
  for (const DeviceLoad& load : summary.loads.devices)
    json["devices"].push_back(load_json(load, capacity_of(load.device, summary.devices)));
  json["ops"] = Json::array();
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  for (const OffloadEntry& op : report.entries) {
    Json& entry = json["ops"].emplace_back();
    entry["id"] = op.node.value;
    entry["op"] = op.op;
    entry["name"] = origins.name(op.span, naming);
    entry["scope"] = origins.scope_path(op.span);
    entry["source"] = origins[op.span].source;
    entry["backend"] = or_null(op.device.empty() ? "" : to_string(op.backend));
    entry["device"] = or_null(op.device);
    entry["pattern"] = or_null(op.pattern);
    entry["precision"] = or_null(op.precision);
    entry["reason"] = op.reason;
  }
  return dump(json) + '\n';
}

std::string totals_table(const Summary& summary, size_t ops) {
  constexpr size_t kNumberColumns = 4;
  const auto share = [&](int64_t count) {
    return ops == 0 ? "" : fixed(100 * static_cast<double>(count) / static_cast<double>(ops), 1) + '%';
  };
  std::vector<std::vector<std::string>> rows{{"ops", "share", "kernels", "regions", "backend", "device"}};
  for (const auto& [place, total] : summary.totals) {
    rows.push_back({cat(total.ops), share(total.ops), cat(total.kernels),
                    total.regions.empty() ? "" : cat(total.regions.size()), to_string(place.first),
                    place.second});
  }
  if (summary.gone > 0) rows.push_back({cat(summary.gone), share(summary.gone), "", "", "(gone)"});
  return table(rows, kNumberColumns);
}

std::string loads_table(const Summary& summary) {
  constexpr size_t kNumberColumns = 6;
  const auto bytes = [](int64_t count) { return quantity_text(static_cast<double>(count), "B"); };
  std::vector<std::vector<std::string>> rows{
      {"FLOPs", "weights", "state", "in, out", "arena", "total", "device", "fits"}};
  for (const auto& [device, flops, memory, spans] : summary.loads.devices) {
    rows.push_back({quantity_text(static_cast<double>(flops), ""), bytes(memory.weights), bytes(memory.state),
                    bytes(memory.io), bytes(memory.arena), bytes(memory.total()), device,
                    fit_text(memory.total(), capacity_of(device, summary.devices))});
  }
  return table(rows, kNumberColumns);
}

std::string copies_text(const std::vector<CopyRoute>& routes) {
  if (routes.empty()) return {};
  std::string text = cat("\ncopies between devices: ", sum_of(routes, &CopyRoute::copies), ", of ",
                         sum_of(routes, &CopyRoute::bytes), " bytes\n");
  for (const CopyRoute& route : routes) {
    text += cat("  ", route.from, " to ", route.to, ": ", route.copies, ", of ",
                quantity_text(static_cast<double>(route.bytes), "B"), '\n');
  }
  return text;
}

std::string as_text(const OffloadReport& report, const Summary& summary, const Origins& origins,
                    SpanNaming naming) {
  std::vector<std::vector<std::string>> rows{{"id", "op", "from", "device", "backend", "precision", "why"}};
  for (const OffloadEntry& op : report.entries) {
    const bool is_gone = op.device.empty();
    const std::string backend = op.pattern.empty() ? to_string(op.backend) : op.pattern;
    rows.push_back({cat('%', op.node), op.op, origins.name(op.span, naming), is_gone ? "-" : op.device,
                    is_gone ? "-" : backend, is_gone ? "-" : op.precision, op.reason});
  }
  return cat(totals_table(summary, report.entries.size()), '\n', loads_table(summary),
             copies_text(summary.loads.routes), '\n', table(rows, 1));
}

}  // namespace

std::string execute(const OffloadsCommand& command) {
  Session session;
  const ModelInfo& info = session.open(command.request.model).info;
  tell_problems(info, session.conversion_error());
  const OffloadReport report = session.offloads(command.request);
  const Summary summary =
      summarise(report, session.stage({command.request.model, kFinalStage}), info.origins);
  return command.json ? as_json(report, summary, info.origins, command)
                      : as_text(report, summary, info.origins, command.naming);
}

}  // namespace spanlight
