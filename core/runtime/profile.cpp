#include "core/runtime/profile.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/ops/cost.h"

namespace spanlight {
namespace {

/// Charges each share to the entry that `key` picks from its span, and each entry to its parent.
template <typename Entry, typename Key>
std::vector<double> time_by(const std::vector<Entry>& tree, Key Span::* key, const Origins& origins,
                            const RunReport& report,
                            double KernelProfile::* figure = &KernelProfile::median_ms) {
  std::vector<double> times(tree.size());
  for (const KernelProfile& kernel : report.kernels) {
    for (const Share& share : kernel.shares)
      times[(origins[share.span].*key).value] += share.fraction * kernel.*figure;
  }
  for (size_t index = tree.size() - 1; index > 0; --index) times[tree[index].parent.value] += times[index];
  return times;
}

/// `for_each_holder` visits the id of each entry that holds a span.
template <typename ForEachHolder>
std::vector<bool> find_estimates(size_t entries, const RunReport& report,
                                 const ForEachHolder& for_each_holder) {
  std::vector<double> times(entries);
  std::vector<double> doubtful(entries);
  for (const KernelProfile& kernel : report.kernels) {
    std::map<uint32_t, double> parts;
    for (const Share& share : kernel.shares)
      for_each_holder(share.span, [&](uint32_t id) { parts[id] += share.fraction * kernel.median_ms; });
    for (const auto& [id, part] : parts) {
      times[id] += part;
      doubtful[id] += doubtful_time(part, kernel.median_ms);
    }
  }
  std::vector<bool> estimates(entries);
  for (size_t id = 0; id < entries; ++id) estimates[id] = is_estimate(times[id], doubtful[id]);
  return estimates;
}

template <typename Entry, typename Key>
std::vector<bool> estimates_by(const std::vector<Entry>& tree, Key Span::* key, const Origins& origins,
                               const RunReport& report) {
  return find_estimates(tree.size(), report, [&](SpanId span, const auto& visit) {
    for (Key id = origins[span].*key; id.value != 0; id = tree[id.value].parent) visit(id.value);
  });
}

std::vector<std::vector<FusedPart>> fused_kernels(const Origins& origins, const RunReport& report,
                                                  const std::vector<LayerTime>& layers) {
  std::map<std::string_view, uint32_t> layer_of;
  for (uint32_t layer = 0; layer < layers.size(); ++layer) layer_of[layers[layer].path] = layer;
  std::vector<std::vector<FusedPart>> kernels;
  for (const KernelProfile& kernel : report.kernels) {
    std::map<uint32_t, double> parts;
    for (const Share& share : kernel.shares)
      parts[layer_of[origins.scope_path(share.span)]] += share.fraction * kernel.median_ms;
    if (parts.size() < 2) continue;
    kernels.emplace_back();
    for (const auto& [layer, time] : parts) kernels.back().push_back({layer, time});
  }
  return kernels;
}

double per_second(int64_t amount, const KernelProfile& kernel) {
  return kernel.median_ms > 0 ? static_cast<double>(amount) * kernel.rounds / kernel.median_ms * 1000 : 0;
}

}  // namespace

SpanId chief_span(const KernelProfile& kernel) {
  const bool has_anchor = !kernel.work.is_map && !kernel.spans.empty();
  if (has_anchor || kernel.shares.empty()) return kernel.spans.at(0);
  return std::ranges::max(kernel.shares, {}, &Share::fraction).span;
}

bool pairs_terms(const KernelProfile& kernel) {
  // Winograd's convolution multiplies less as well, but also counts fewer FLOPs.
  const KernelWork& work = kernel.work;
  return work.product_flops > 0 && work.product_flops < work.direct_flops &&
         work.direct_flops <= kernel.flops;
}

double flops_rate(const KernelProfile& kernel) { return per_second(kernel.flops, kernel); }

double bytes_rate(const KernelProfile& kernel) { return per_second(kernel.bytes, kernel); }

std::string to_string(Bound bound) {
  static constexpr std::array kNames{"", "compute", "memory", "latency"};
  return kNames.at(static_cast<size_t>(bound));
}

std::vector<Share> share_by_cost(const Graph& graph, const std::vector<NodeId>& nodes) {
  std::vector<Share> shares;
  double total = 0;
  for (const NodeId id : nodes) {
    const Node& node = graph[id];
    const double cost = estimated_cost(graph, node);
    auto share = std::find_if(shares.begin(), shares.end(),
                              [&](const Share& known) { return known.span == node.home(); });
    if (share == shares.end()) share = shares.insert(share, {node.home(), 0});
    share->fraction += cost;
    total += cost;
  }
  for (Share& share : shares) share.fraction /= total;
  return shares;
}

double doubtful_time(double part_ms, double kernel_ms) {
  return std::max(std::min(part_ms, kernel_ms - part_ms), 0.0);
}

bool is_estimate(double time_ms, double doubtful_ms) {
  constexpr double kNegligiblePart = 0.02;
  return doubtful_ms > kNegligiblePart * time_ms;
}

Estimates::Estimates(const Origins& origins, const RunReport& report)
    : by_span(find_estimates(origins.spans().size(), report,
                             [](SpanId span, const auto& visit) { visit(span.value); })),
      by_scope(estimates_by(origins.scopes(), &Span::scope, origins, report)),
      by_call(estimates_by(origins.calls(), &Span::call, origins, report)) {}

double accounted_ms(const RunReport& report) {
  double total = report.copies_ms + report.outside_ms;
  for (const KernelProfile& kernel : report.kernels) total += kernel.median_ms;
  return total;
}

std::vector<double> time_by_scope(const Origins& origins, const RunReport& report) {
  return time_by(origins.scopes(), &Span::scope, origins, report);
}

std::vector<double> time_by_call(const Origins& origins, const RunReport& report) {
  return time_by(origins.calls(), &Span::call, origins, report);
}

std::vector<LayerTime> layer_times(const Origins& origins, const RunReport& report) {
  const std::vector<Scope>& scopes = origins.scopes();
  const std::vector<double> times = time_by_scope(origins, report);
  const std::vector<double> spreads =
      time_by(scopes, &Span::scope, origins, report, &KernelProfile::spread_ms);
  const std::vector<bool> estimates = estimates_by(scopes, &Span::scope, origins, report);
  std::vector<uint32_t> layer_of(scopes.size());
  std::vector<LayerTime> layers;
  for (size_t index = 0; index < scopes.size(); ++index) {
    if (index > 0 && times[index] <= 0) continue;
    layer_of[index] = layers.size();
    layers.push_back({scopes[index].path, layer_of[scopes[index].parent.value], times[index], spreads[index],
                      estimates[index]});
  }
  return layers;
}

RunReport summarised(const Origins& origins, const RunReport& report) {
  RunReport summary = report;
  if (!report.kernels.empty()) {
    summary.layers = layer_times(origins, report);
    summary.fused_kernels = fused_kernels(origins, report, summary.layers);
  }
  summary.kernels = {};
  summary.copies = {};
  summary.timeline = {};
  summary.peaks = {};
  summary.predictions = {};
  return summary;
}

double spread(const std::vector<double>& samples) {
  return quantile(samples, 0.75) - quantile(samples, 0.25);
}

double quantile(std::vector<double> samples, double fraction) {
  if (samples.empty()) return 0;
  std::sort(samples.begin(), samples.end());
  const double rank = fraction * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<size_t>(rank);
  const size_t above = std::min(below + 1, samples.size() - 1);
  return samples[below] + ((samples[above] - samples[below]) * (rank - static_cast<double>(below)));
}

}  // namespace spanlight
