// `spanlight sweep` and `spanlight estimate`.
#include "app/scaling/scaling.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "app/progress_printer.h"
#include "core/protocol/json.h"
#include "core/protocol/scaling_text.h"
#include "core/runtime/device_loads.h"
#include "core/support/quantities.h"
#include "core/support/shell_words.h"

namespace spanlight {
namespace {

using TextRows = std::vector<std::vector<std::string>>;

std::string split_flags(const SplitPlan& plan) {
  std::string flags = "--device " + plan.device;
  for (const std::string& rule : plan.rules) flags += " --place " + shell_quoted(rule);
  return flags;
}

/// An estimate has no `median_ms`, so that no script takes it for a measurement.
class ScalingJson {
 public:
  explicit ScalingJson(const ScalingReport& report) : report_(&report) {}

  Json whole() const {
    Json json{{"format", kJsonFormat}, {"estimated", report_->is_estimated}};
    if (report_->axis.empty()) {
      json.update(of(report_->points.front()));
    } else {
      json.update({{"axis", report_->axis}, {"points", Json::array()}, {"refused", Json::array()}});
      for (const ScalingPoint& point : report_->points) json["points"].push_back(of(point));
      for (const auto& [size, reason] : report_->refused)
        json["refused"].push_back({{"size", size}, {"reason", reason}});
    }
    json["peaks"] = report_->peaks;
    if (report_->split) json["split"] = of(*report_->split);
    json["notes"] = report_->notes;
    return json;
  }

 private:
  Json median(double time_ms) const { return report_->is_estimated ? Json() : Json(time_ms); }

  Json with_cost(Json json, const Cost& cost) const {
    json.update({{"median_ms", median(cost.time_ms)},
                 {"floor_ms", cost.floor_ms},
                 {"flops", std::llround(cost.flops)},
                 {"bytes", std::llround(cost.bytes)},
                 {"memory", cost.memory}});
    return json;
  }

  Json of(const std::optional<TokenRate>& rate) const {
    if (!rate) return nullptr;
    return {{"tokens", rate->tokens},
            {"context", rate->context},
            {report_->is_estimated ? "floor_ms" : "median_ms", rate->time_ms},
            {"tokens_per_second", rate->tokens_per_second()},
            {"bandwidth_share", rate->bandwidth_share},
            {"compute_share", rate->compute_share}};
  }

  Json of(const ScalingPoint& point) const {
    Json json = with_cost(report_->axis.empty() ? Json::object() : Json{{"size", point.size}}, point.total);
    if (!report_->is_estimated) json["steady"] = point.is_steady;
    json.update({{"prefill", of(point.prefill)}, {"decoding", of(point.decoding)}});
    const auto add = [&](Json& list, Json name, const Cost& cost) {
      list.push_back(with_cost(std::move(name), cost));
      list.back()["estimated"] = report_->is_estimated || cost.is_shared;
    };
    json["roles"] = json["layers"] = Json::array();
    for (const RoleCost& role : point.roles) add(json["roles"], {{"role", role.name}}, role.cost);
    for (const LayerCost& layer : point.layers) add(json["layers"], {{"scope", layer.path}}, layer.cost);
    return json;
  }

  static Json of(const SplitPlan& plan) {
    Json devices = Json::array();
    for (const SplitPart& part : plan.parts) {
      devices.push_back({{"device", part.room.device},
                         {"capacity_bytes", part.room.bytes},
                         {"memory", part.memory},
                         {"fits", part.fits()},
                         {"layers", part.layers}});
    }
    return {{"fits", fits(plan)},         {"device", plan.device}, {"rules", plan.rules},
            {"flags", split_flags(plan)}, {"devices", devices},    {"copied_bytes", plan.copied_bytes}};
  }

  const ScalingReport* report_;
};

class ScalingText {
 public:
  ScalingText(const ScalingReport& report, bool lists_layers)
      : report_(&report), lists_layers_(lists_layers) {}

  std::string whole() const {
    std::vector<std::string> parts;
    if (report_->is_estimated)
      parts.push_back(estimate_text(*report_) + ". Nothing ran: each time is a floor.\n");
    if (report_->axis.empty()) {
      parts.push_back(costs_table(report_->points.front()));
    } else {
      parts.push_back(totals_table());
      parts.push_back(growth_table("time", [this](const Cost& cost) { return time_of(cost); }));
      parts.push_back(
          growth_table("memory", [this](const Cost& cost) { return bytes_of(cost.memory.total()); }));
    }
    const auto has_rates = [](const ScalingPoint& point) { return point.prefill || point.decoding; };
    if (std::ranges::any_of(report_->points, has_rates)) parts.push_back(rates_table());
    if (report_->split) parts.push_back(split_table(*report_->split));
    return join(parts, "\n");
  }

 private:
  using NamedCosts = std::vector<std::pair<std::string, Cost>>;

  std::string mark(const std::string& figure) const { return marked(figure, report_->is_estimated); }
  std::string time_of(const Cost& cost) const {
    return time_text(cost.time_ms, report_->is_estimated || cost.is_shared);
  }
  std::string bytes_of(int64_t bytes) const { return mark(quantity_text(static_cast<double>(bytes), "B")); }
  std::string kind() const { return lists_layers_ ? "layer" : "role"; }

  NamedCosts named_costs(const ScalingPoint& point) const {
    NamedCosts costs;
    if (lists_layers_) {
      for (const LayerCost& layer : point.layers) costs.emplace_back(layer.path, layer.cost);
    } else {
      for (const RoleCost& role : point.roles) costs.emplace_back(role.name, role.cost);
    }
    return costs;
  }

  std::string costs_table(const ScalingPoint& point) const {
    NamedCosts costs = named_costs(point);
    costs.emplace_back("the model", point.total);
    TextRows rows{{"floor", "FLOPs", "moved", "memory", kind()}};
    for (const auto& [name, cost] : costs) {
      rows.push_back({time_of(cost), mark(quantity_text(cost.flops, "")),
                      mark(quantity_text(cost.bytes, "B")), bytes_of(cost.memory.total()), name});
    }
    const MemoryBytes& memory = point.total.memory;
    return cat(table(rows, 4), "memory: ", bytes_of(memory.weights), " of weights, ", bytes_of(memory.state),
               " of state, ", bytes_of(memory.io), " of inputs and outputs, ", bytes_of(memory.arena),
               " of arena\n");
  }

  std::string totals_table() const {
    TextRows rows{{axis_title(report_->axis, report_->meaning), report_->is_estimated ? "floor" : "median",
                   "FLOPs", "moved", "weights", "state", "in and out", "arena", "memory"}};
    for (const ScalingPoint& point : report_->points) {
      const Cost& cost = point.total;
      rows.push_back({cat(point.size), time_of(cost), mark(quantity_text(cost.flops, "")),
                      mark(quantity_text(cost.bytes, "B")), bytes_of(cost.memory.weights),
                      bytes_of(cost.memory.state), bytes_of(cost.memory.io), bytes_of(cost.memory.arena),
                      bytes_of(cost.memory.total()), point.is_steady ? "" : "unsteady"});
    }
    return table(rows, rows.front().size());
  }

  /// A column for each size, and the rows in the order of the largest.
  std::string growth_table(const char* figure, const std::function<std::string(const Cost&)>& spell) const {
    const NamedCosts last = named_costs(report_->points.back());
    TextRows rows(last.size() + 1);
    for (const ScalingPoint& point : report_->points) {
      const NamedCosts listed = named_costs(point);
      const std::map<std::string, Cost> costs(listed.begin(), listed.end());
      rows.front().push_back(cat(point.size));
      for (size_t row = 0; row < last.size(); ++row) {
        const auto found = costs.find(last[row].first);
        rows[row + 1].push_back(found != costs.end() ? spell(found->second) : "-");
      }
    }
    rows.front().push_back(cat(figure, " by ", kind()));
    for (size_t row = 0; row < last.size(); ++row) rows[row + 1].push_back(last[row].first);
    return table(rows, report_->points.size());
  }

  std::string rates_table() const {
    TextRows rows{{report_->axis, "prefill of", "tokens/s", "of compute", "of bandwidth", "decoding after",
                   "tokens/s", "of compute", "of bandwidth"}};
    const auto add = [&](const std::optional<TokenRate>& rate, int64_t TokenRate::* length) {
      std::vector<std::string>& row = rows.back();
      if (!rate) return row.resize(row.size() + 4, "-");
      row.insert(row.end(),
                 {cat((*rate).*length), mark(tokens_text(rate->tokens_per_second())),
                  mark(share_text(rate->compute_share, 1)), mark(share_text(rate->bandwidth_share, 1))});
    };
    for (const ScalingPoint& point : report_->points) {
      rows.push_back({cat(point.size)});
      add(point.prefill, &TokenRate::tokens);
      add(point.decoding, &TokenRate::context);
    }
    for (size_t row = 0; report_->axis.empty() && row < rows.size(); ++row)
      rows[row].erase(rows[row].begin());
    return table(rows, rows.front().size());
  }

  std::string split_table(const SplitPlan& plan) const {
    TextRows rows{{"weights", "state", "memory", "device", "fits", "layers"}};
    for (const SplitPart& part : plan.parts) {
      rows.push_back({bytes_of(part.memory.weights), bytes_of(part.memory.state),
                      bytes_of(part.memory.total()), part.room.device,
                      fit_text(part.memory.total(), part.room.bytes), part.layers});
    }
    return cat(table(rows, 3), split_text(plan), " Its rules are:\n  ", split_flags(plan), '\n');
  }

  const ScalingReport* report_;
  bool lists_layers_;
};

void make_parser_friendly(ScalingReport& report) {
  for (ScalingPoint& point : report.points) {
    for (LayerCost& layer : point.layers) std::ranges::replace(layer.path, '.', '_');
  }
}

}  // namespace

Judgement execute(const ScalingCommand& command) {
  Session session;
  Peaks peaks;
  ProgressPrinter printer;
  ScalingReport report =
      sweep(command.request, session, peaks, [&](const Progress& progress) { printer.show(progress); });
  if (command.naming.parser_friendly) make_parser_friendly(report);
  for (const std::string& note : report.notes) tell("note: " + note);
  for (const RefusedSize& refused : report.refused) tell("error: " + refused.reason);
  return {command.json ? dump(ScalingJson(report).whole()) + '\n'
                       : ScalingText(report, command.lists_layers).whole(),
          report.refused.empty()};
}

}  // namespace spanlight
