#include "app/scaling/costs.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "core/analysis/floors.h"
#include "core/analysis/time_groups.h"
#include "core/ops/winograd.h"

namespace spanlight {
namespace {

void add_work(Cost& sum, const Cost& part) {
  sum.time_ms += part.time_ms;
  sum.floor_ms += part.floor_ms;
  sum.flops += part.flops;
  sum.bytes += part.bytes;
}

struct NodeWork {
  SpanId home;
  double flops = 0;
};

void add_node_work(const Graph& graph, std::unordered_map<NodeId, NodeWork>& work) {
  for (const NodePtr& node : graph.nodes()) {
    work.emplace(node->id, NodeWork{node->home(), static_cast<double>(performed_flops(graph, *node))});
    for (const auto& region : node->regions) add_node_work(*region, work);
  }
}

/// A kernel's FLOPs go to the nodes that compute them. Its bytes are shared like its time.
std::vector<Cost> costs_by_span(const RunReport& profile, const Graph& graph, const Origins& origins) {
  std::unordered_map<NodeId, NodeWork> work;
  add_node_work(graph, work);
  std::vector<Cost> costs(origins.spans().size());
  for (const KernelProfile& kernel : profile.kernels) {
    const double bytes = static_cast<double>(kernel.bytes) * kernel.rounds;
    for (const auto& [span, fraction] : kernel.shares)
      add_work(costs[span.value],
               {fraction * kernel.median_ms, fraction * kernel.floor_ms, 0, fraction * bytes});
    double counted = 0;
    for (const NodeId id : kernel.nodes) counted += work.at(id).flops;
    if (counted == 0) continue;
    // Attention computes less than its nodes count where its cache is not full.
    const double factor = static_cast<double>(kernel.flops) * kernel.rounds / counted;
    for (const NodeId id : kernel.nodes) costs[work.at(id).home.value].flops += factor * work.at(id).flops;
  }
  return costs;
}

std::vector<Cost> costs_by_scope(const std::vector<Cost>& by_span, const Origins& origins) {
  std::vector<Cost> costs(origins.scopes().size());
  for (size_t span = 0; span < by_span.size(); ++span)
    add_work(costs[origins.spans()[span].scope.value], by_span[span]);
  for (size_t scope = costs.size() - 1; scope > 0; --scope)
    add_work(costs[origins.scopes()[scope].parent.value], costs[scope]);
  return costs;
}

/// By scope, the bytes of the weights within it that an earlier layer has too.
std::vector<int64_t> repeated_bytes(const Origins& origins) {
  const std::vector<Scope>& scopes = origins.scopes();
  std::vector<int64_t> bytes(scopes.size());
  std::set<std::string_view> keys;
  for (size_t scope = 0; scope < scopes.size(); ++scope) {
    for (const Parameter& parameter : scopes[scope].parameters) {
      if (!parameter.key.empty() && !keys.insert(parameter.key).second)
        bytes[scope] += parameter.type.bytes();
    }
  }
  for (size_t scope = scopes.size() - 1; scope > 0; --scope)
    bytes[scopes[scope].parent.value] += bytes[scope];
  return bytes;
}

/// A tied weight counts in each of its layers. Where the model holds it once, the later roles give it up.
void count_tied_weights_once(std::vector<RoleCost>& roles, const Origins& origins, int64_t all_weights) {
  int64_t excess = -all_weights;
  for (const RoleCost& role : roles) excess += role.cost.memory.weights;
  if (excess <= 0) return;
  const std::vector<int64_t> repeated = repeated_bytes(origins);
  for (RoleCost& role : roles) {
    for (const ScopeId scope : role.scopes) {
      const int64_t given_up = std::min({excess, repeated[scope.value], role.cost.memory.weights});
      role.cost.memory.weights -= given_up;
      excess -= given_up;
    }
  }
}

RoleCost cost_of_role(TimeGroup group, const std::vector<Cost>& by_span, const MemoryUse& memory) {
  Cost cost{.is_shared = group.is_estimate};
  for (const SpanId span : group.spans) add_work(cost, by_span[span.value]);
  for (const ScopeId scope : group.scopes) {
    const MemoryBytes& bytes = memory.by_scope[scope.value].bytes;
    cost.memory = {cost.memory.weights + bytes.weights, cost.memory.state + bytes.state,
                   cost.memory.io + bytes.io, std::max(cost.memory.arena, bytes.arena)};
  }
  return {std::move(group.name), std::move(group.scopes), std::move(group.spans), cost};
}

}  // namespace

ScalingPoint costs_of(const RunReport& profile, const Graph& graph, const Origins& origins) {
  const MemoryUse memory = memory_use(graph, origins);
  const Estimates estimates(origins, profile);
  const std::vector<Cost> by_span = costs_by_span(profile, graph, origins);
  const std::vector<Cost> by_scope = costs_by_scope(by_span, origins);
  ScalingPoint point{.total = by_scope.front(), .is_steady = profile.is_steady()};
  point.total.time_ms = profile.median_ms;
  point.total.memory = memory.total;
  for (uint32_t scope = 1; scope < by_scope.size(); ++scope) {
    Cost cost = by_scope[scope];
    cost.memory = memory.by_scope[scope].bytes;
    cost.is_shared = estimates.by_scope[scope];
    if (cost.time_ms > 0 || cost.memory.total() > 0)
      point.layers.push_back({{scope}, origins.scopes()[scope].path, cost});
  }
  for (TimeGroup& group : time_groups(origins, profile, Grouping::Role))
    point.roles.push_back(cost_of_role(std::move(group), by_span, memory));
  count_tied_weights_once(point.roles, origins, memory.total.weights);
  return point;
}

TokenRate rate_of(const RunReport& profile, int64_t tokens, int64_t context) {
  TokenRate rate{tokens, context, profile.median_ms};
  const int64_t between_runs = bytes_between_runs(profile);
  for (const KernelProfile& kernel : profile.kernels) {
    const DevicePeaks* peaks = find_peaks(profile, kernel.device);
    if (peaks == nullptr || profile.median_ms <= 0) continue;
    const double per_run = kernel.rounds / profile.median_ms;
    const auto streamed = static_cast<double>(kernel.weight_bytes + kernel.work.io_bytes);
    rate.bandwidth_share += per_run * 1000 * streamed / peak_bandwidth(*peaks, between_runs);
    rate.compute_share += per_run * floor_of(kernel, *peaks, between_runs).compute_ms;
  }
  return rate;
}

}  // namespace spanlight
