#include "app/commands/run_baseline.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "app/commands/output.h"
#include "core/analysis/change.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// By scope id, from PyTorch's time to ours.
std::vector<Change> changes_from_pytorch(const RunReport& torch, const RunReport& ours,
                                         const Origins& origins) {
  std::vector<Change> changes;
  for (const Scope& scope : origins.scopes()) changes.push_back({scope.path});
  const auto add = [&](const RunReport& report, double Change::* side, bool Change::* is_estimate) {
    for (const LayerTime& layer : report.layers) {
      Change& change = changes[origins.find_scope(layer.path)->value];
      change.*side = layer.median_ms;
      change.*is_estimate = layer.is_estimate;
      change.noise += noise_of(report, layer.median_ms, layer.spread_ms);
    }
  };
  add(torch, &Change::before, &Change::is_before_estimate);
  add(summarised(origins, ours), &Change::after, &Change::is_after_estimate);
  return changes;
}

double larger_time(const Change& change) { return std::max(change.before, change.after); }

/// Opens the slowest layers first, for as long as their sublayers fit, and lists them as the tree does.
std::vector<ScopeId> layers_to_list(const std::vector<Change>& changes, const Origins& origins) {
  constexpr size_t kMostRows = 40;
  std::vector<ScopeId> slowest_first;
  for (uint32_t scope = 0; scope < changes.size(); ++scope) slowest_first.push_back({scope});
  std::ranges::stable_sort(slowest_first, std::greater(),
                           [&](ScopeId id) { return larger_time(changes[id.value]); });
  const auto took_time = [&](ScopeId id) { return larger_time(changes[id.value]) > 0; };
  std::vector<bool> is_open(changes.size());
  size_t rows = 0;
  for (const ScopeId scope : slowest_first) {
    rows += std::ranges::count_if(origins[scope].children, took_time);
    if (rows > kMostRows && scope != kRootScope) break;
    is_open[scope.value] = true;
  }
  std::vector<ScopeId> listed;
  for (std::vector<ScopeId> pending{kRootScope}; !pending.empty();) {
    const ScopeId scope = pending.back();
    pending.pop_back();
    if (scope != kRootScope && took_time(scope)) listed.push_back(scope);
    const std::vector<ScopeId>& children = origins[scope].children;
    if (is_open[scope.value]) pending.insert(pending.end(), children.rbegin(), children.rend());
  }
  return listed;
}

}  // namespace

Json baseline_json(const TorchTimes& torch, const RunReport& ours, const Origins& origins) {
  const RunReport theirs = torch.as_report(origins);
  Json layers = Json::array();
  for (const Change& change : changes_from_pytorch(theirs, ours, origins)) {
    if (change.name.empty() || larger_time(change) <= 0) continue;
    layers.push_back({{"scope", change.name},
                      {"baseline_ms", change.before},
                      {"median_ms", change.after},
                      {"estimated", change.is_estimate()},
                      {"verdict", change.verdict()}});
  }
  return {{"name", record_title(torch.record)},
          {"median_ms", torch.record.median_ms},
          {"verdict", whole_run_change(theirs, ours).verdict()},
          {"unclaimed_ms", torch.record.unclaimed_ms},
          {"overhead_ms", torch.record.overhead_ms},
          {"differences", torch.differences(ours)},
          {"layers", std::move(layers)}};
}

std::string baseline_text(const TorchTimes& torch, const RunReport& ours, const Origins& origins) {
  constexpr size_t kNumberColumns = 2;
  const RunReport theirs = torch.as_report(origins);
  const std::vector<Change> changes = changes_from_pytorch(theirs, ours, origins);
  const auto cell = [](double time, bool is_estimate) { return (is_estimate ? "≈" : "") + fixed(time, 3); };
  std::vector<std::vector<std::string>> rows{{"PyTorch ms", "ms", "Spanlight is", "layer"}};
  for (const ScopeId scope : layers_to_list(changes, origins)) {
    const Change& change = changes[scope.value];
    rows.push_back({cell(change.before, change.is_before_estimate),
                    cell(change.after, change.is_after_estimate), change.verdict(), change.name});
  }
  Change whole = whole_run_change(theirs, ours);
  whole.name = "against " + record_title(torch.record);
  const std::string accounts = record_accounts(torch.record);
  return cat('\n', rows.size() > 1 ? table(rows, kNumberColumns) : "", accounts, accounts.empty() ? "" : "\n",
             whole.sentence(), '\n');
}

}  // namespace spanlight
