// `spanlight offloads`: where each imported op runs, and why.
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "app/session/session.h"
#include "core/protocol/json.h"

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
  int64_t copies = 0;
  int64_t copied_bytes = 0;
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
    if (!node->is("device_copy")) continue;
    ++summary.copies;
    summary.copied_bytes += node->type().bytes();
  }
}

Summary summarise(const OffloadReport& report, const Graph& final_graph) {
  Summary summary;
  for (const OffloadEntry& entry : report.entries)
    ++(entry.device.empty() ? summary.gone : summary.totals[{entry.backend, entry.device}].ops);
  count_kernels(final_graph, summary);
  return summary;
}

std::string as_json(const OffloadReport& report, const Summary& summary, const Origins& origins,
                    SpanNaming naming) {
  Json json;
  json["format"] = kJsonFormat;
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
  json["copies"] = summary.copies;
  json["copied_bytes"] = summary.copied_bytes;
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
  return table(rows, kNumberColumns) +
         (summary.copies == 0
              ? ""
              : cat("\ncopies between devices: ", summary.copies, ", of ", summary.copied_bytes, " bytes\n"));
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
  return cat(totals_table(summary, report.entries.size()), '\n', table(rows, 1));
}

}  // namespace

std::string execute(const OffloadsCommand& command) {
  Session session;
  const ModelInfo& info = session.open(command.request.model).info;
  tell_problems(info, session.conversion_error());
  const OffloadReport report = session.offloads(command.request);
  const Summary summary = summarise(report, session.stage({command.request.model, kFinalStage}));
  return command.json ? as_json(report, summary, info.origins, command.naming)
                      : as_text(report, summary, info.origins, command.naming);
}

}  // namespace spanlight
