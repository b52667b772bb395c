#include "ui/logic/statistics.h"

#include <algorithm>
#include <utility>

#include "core/analysis/roles.h"
#include "core/ops/cost.h"
#include "core/ops/op.h"
#include "core/ops/precisions.h"

namespace spanlight::ui {
namespace {

constexpr double kDominantShare = 0.8;

/// Visits `id` and its ancestors until `visit` returns false. The root is its own parent.
template <typename Identity, typename Visit>
void climb(const Origins& origins, Identity id, const Visit& visit) {
  while (visit(id.value) && origins[id].parent != id) id = origins[id].parent;
}

template <typename Identity>
std::vector<Tally> tally(const Origins& origins, const StageIndex* stage, size_t size,
                         Identity Span::* owner) {
  std::vector<Tally> tallies(size);
  if (stage == nullptr) return tallies;
  std::vector<const Node*> last_counted(size);
  for (const StageIndex::Entry& entry : stage->entries()) {
    const Node& node = *entry.node;
    if (!entry.is_op) continue;
    Tally one;
    one.count(*stage, entry);
    for (const SpanId span : node.spans) {
      climb(origins, origins[span].*owner, [&](size_t index) {
        if (last_counted[index] == &node) return false;
        last_counted[index] = &node;
        tallies[index].add(one);
        return true;
      });
    }
    const int64_t work = flops(*entry.graph, node);
    climb(origins, origins[node.home()].*owner, [&](size_t index) {
      tallies[index].flops += work;
      return true;
    });
  }
  return tallies;
}

std::vector<int64_t> count_parameters(const Origins& origins) {
  struct Weight {
    int64_t elements = 0;
    std::vector<ScopeId> holders;
  };
  std::unordered_map<std::string_view, Weight> weights;
  for (uint32_t scope = 0; scope < origins.scopes().size(); ++scope) {
    for (const Parameter& parameter : origins.scopes()[scope].parameters) {
      if (parameter.is_buffer) continue;
      Weight& weight = weights[parameter.key.empty() ? parameter.name : parameter.key];
      weight.elements = parameter.type.elements();
      weight.holders.push_back({scope});
    }
  }
  std::vector<int64_t> counts(origins.scopes().size());
  std::vector<const Weight*> last_counted(counts.size());
  for (const auto& entry : weights) {
    const Weight& weight = entry.second;
    for (const ScopeId scope : weight.holders) {
      climb(origins, scope, [&](size_t index) {
        const bool is_new = std::exchange(last_counted[index], &weight) != &weight;
        if (is_new) counts[index] += weight.elements;
        return is_new;
      });
    }
  }
  return counts;
}

std::unordered_map<std::string, std::string> find_ties(const Origins& origins) {
  std::unordered_map<std::string, std::string> tied_to;
  std::unordered_map<std::string_view, std::string_view> first_with_key;
  for (const Scope& scope : origins.scopes()) {
    for (const Parameter& parameter : scope.parameters) {
      if (parameter.key.empty()) continue;
      const auto [first, is_first] = first_with_key.emplace(parameter.key, parameter.name);
      if (!is_first) tied_to.emplace(parameter.name, first->second);
    }
  }
  return tied_to;
}

void share_out(const StageIndex& stage, const std::vector<NodeId>& nodes, double milliseconds,
               std::unordered_map<NodeId, double>& times) {
  std::vector<double> costs;
  double total = 0;
  for (const NodeId id : nodes) {
    const StageIndex::Entry& entry = *stage.find(id);
    total += costs.emplace_back(nodes.size() == 1 ? 1 : estimated_cost(*entry.graph, *entry.node));
  }
  for (size_t index = 0; index < nodes.size(); ++index)
    times[nodes[index]] = milliseconds * costs[index] / total;
}

/// Shares a kernel's time among its nodes, if the stage has that very kernel.
bool share_kernel(const StageIndex& stage, const KernelProfile& kernel,
                  std::unordered_map<NodeId, double>& times) {
  const StageIndex::Entry* first = kernel.nodes.empty() ? nullptr : stage.find(kernel.nodes.front());
  if (first == nullptr || first->group == nullptr || first->group->name != kernel.name) return false;
  share_out(stage, first->group->nodes, kernel.median_ms, times);
  return true;
}

/// Shares a source op's time among the ops whose home it is, as far as they have none yet.
void share_home(const StageIndex& stage, SpanId home, double milliseconds,
                std::unordered_map<NodeId, double>& times) {
  if (milliseconds <= 0) return;
  std::vector<NodeId> nodes;
  for (const uint32_t position : stage.from_span(home)) {
    const StageIndex::Entry& entry = stage.entries()[position];
    if (entry.home == home && entry.is_op && !entry.is_copy && !times.contains(entry.node->id))
      nodes.push_back(entry.node->id);
  }
  share_out(stage, nodes, milliseconds, times);
}

void time_copies(const StageIndex& stage, const RunReport& report,
                 std::unordered_map<NodeId, double>& times) {
  for (const CopyProfile& copy : report.copies) {
    const StageIndex::Entry* entry = stage.find(copy.node);
    if (entry != nullptr && entry->is_copy && entry->node->spans == copy.spans)
      times[copy.node] = copy.median_ms;
  }
}

/// Adds an empty bar for each layer of `scope`, and one for its own ops.
void choose_layers(const Origins& origins, const Timings& timings, ScopeId scope, double total,
                   std::vector<LayerBar>& bars) {
  bars.push_back({.scope = scope, .own = true});
  for (const ScopeId child : origins[scope].children) {
    const bool dominates = timings.by_scope[child.value] > kDominantShare * total;
    if (is_wrapper(origins[child]) || (dominates && !origins[child].children.empty())) {
      choose_layers(origins, timings, child, total, bars);
    } else {
      bars.push_back({.scope = child});
    }
  }
}

}  // namespace

void Tally::count(const StageIndex& stage, const StageIndex::Entry& entry) {
  const Node& node = *entry.node;
  ++ops;
  if (stage.is_source()) return;
  if (node.is("device_copy")) {
    ++copies;
  } else {
    places.insert({to_string(node.device), node.backend});
  }
  if (node.op->op_class == OpClass::Contraction)
    products[precision_of(*entry.graph, node)] += std::max<int64_t>(spanlight::flops(*entry.graph, node), 1);
}

void Tally::add(const Tally& other) {
  ops += other.ops;
  flops += other.flops;
  copies += other.copies;
  for (const auto& place : other.places) places.insert(place);
  for (const auto& [precision, work] : other.products) products[precision] += work;
}

Statistics::Statistics(const Origins& origins, const StageIndex* stage)
    : by_scope(tally(origins, stage, origins.scopes().size(), &Span::scope)),
      by_call(tally(origins, stage, origins.calls().size(), &Span::call)),
      parameters(count_parameters(origins)),
      tied_to(find_ties(origins)) {}

Timings::Timings(const Origins& origins, RunReport profile)
    : report(std::move(profile)),
      by_span(origins.spans().size()),
      by_scope(time_by_scope(origins, report)),
      by_call(time_by_call(origins, report)),
      estimates(origins, report),
      kernels_by_span_(origins.spans().size()) {
  for (uint32_t index = 0; index < report.kernels.size(); ++index) {
    const KernelProfile& kernel = report.kernels[index];
    kernel_by_name_.emplace(kernel.name, index);
    for (const Share& share : kernel.shares) {
      by_span.at(share.span.value) += share.fraction * kernel.median_ms;
      kernels_by_span_[share.span.value].push_back(index);
    }
  }
}

const KernelProfile* Timings::kernel(const Group& group) const {
  const auto found = kernel_by_name_.find(group.name);
  return found == kernel_by_name_.end() ? nullptr : &report.kernels.at(found->second);
}

bool Timings::is_estimate(const StageIndex& stage, const StageIndex::Entry& entry) const {
  if (entry.is_copy) return false;
  if (entry.group != nullptr && kernel(*entry.group) != nullptr) return entry.group->nodes.size() > 1;
  const auto shares_its_home = [&](uint32_t position) {
    const StageIndex::Entry& other = stage.entries()[position];
    return &other != &entry && other.home == entry.home && other.is_op && !other.is_copy;
  };
  return estimates.by_span.at(entry.home.value) ||
         std::ranges::any_of(stage.from_span(entry.home), shares_its_home);
}

bool Timings::is_estimate(const std::vector<SpanId>& spans) const {
  // The whole model has all of every kernel.
  if (spans.size() == by_span.size()) return false;
  std::unordered_map<uint32_t, double> parts;
  double time = 0;
  for (const SpanId span : spans) {
    time += by_span.at(span.value);
    for (const uint32_t index : kernels_by_span_[span.value]) {
      const KernelProfile& kernel = report.kernels.at(index);
      parts[index] += std::ranges::find(kernel.shares, span, &Share::span)->fraction * kernel.median_ms;
    }
  }
  double doubtful = 0;
  for (const auto& [index, part] : parts) doubtful += doubtful_time(part, report.kernels[index].median_ms);
  return spanlight::is_estimate(time, doubtful);
}

std::unordered_map<NodeId, double> Timings::by_node(const StageIndex& stage) const {
  std::unordered_map<NodeId, double> times;
  // The time of the kernels that this stage lacks, as a later pass made them.
  std::vector<double> rest(by_span.size());
  for (const KernelProfile& kernel : report.kernels) {
    if (share_kernel(stage, kernel, times)) continue;
    for (const Share& share : kernel.shares) rest.at(share.span.value) += share.fraction * kernel.median_ms;
  }
  for (uint32_t span = 0; span < rest.size(); ++span) share_home(stage, {span}, rest[span], times);
  time_copies(stage, report, times);
  return times;
}

std::optional<double> Timings::of(const StageIndex& stage, const StageIndex::Entry& entry) const {
  std::unordered_map<NodeId, double> times;
  double rest = 0;
  for (const KernelProfile& kernel : report.kernels) {
    for (const Share& share : kernel.shares) {
      if (share.span == entry.home && !share_kernel(stage, kernel, times))
        rest += share.fraction * kernel.median_ms;
    }
  }
  share_home(stage, entry.home, rest, times);
  if (entry.is_copy) time_copies(stage, report, times);
  const auto found = times.find(entry.node->id);
  return found == times.end() ? std::nullopt : std::optional(found->second);
}

std::vector<LayerBar> layer_bars(const Origins& origins, const Timings& timings, ScopeId root) {
  std::vector<LayerBar> bars;
  choose_layers(origins, timings, root, timings.by_scope[root.value], bars);
  std::unordered_map<size_t, LayerBar*> bar_of_scope;
  for (LayerBar& bar : bars) bar_of_scope[bar.scope.value] = &bar;
  for (uint32_t span = 0; span < timings.by_span.size(); ++span) {
    if (timings.by_span[span] <= 0) continue;
    climb(origins, origins.spans()[span].scope, [&](size_t scope) {
      const auto found = bar_of_scope.find(scope);
      if (found == bar_of_scope.end()) return true;
      found->second->milliseconds += timings.by_span[span];
      found->second->spans.push_back({span});
      return false;
    });
  }
  std::erase_if(bars, [](const LayerBar& bar) { return bar.spans.empty(); });
  std::ranges::sort(bars, {}, [](const LayerBar& bar) { return bar.spans.front(); });
  return bars;
}

std::vector<uint32_t> running_order(const Origins& origins) {
  const auto calls = static_cast<uint32_t>(origins.calls().size());
  std::vector<uint32_t> order(origins.scopes().size());
  for (uint32_t scope = 0; scope < order.size(); ++scope) order[scope] = calls + scope;
  for (uint32_t call = 0; call < calls; ++call) {
    climb(origins, origins.calls()[call].scope, [&](size_t scope) {
      order[scope] = std::min(order[scope], call);
      return true;
    });
  }
  return order;
}

}  // namespace spanlight::ui
