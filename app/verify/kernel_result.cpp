#include "app/verify/kernel_result.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_map>

#include "core/ops/builder.h"
#include "core/ops/op.h"

namespace spanlight {
namespace {

/// The spans of some nodes, starting with the home of the one that does the most work.
std::vector<SpanId> spans_of(const Graph& graph, const std::vector<NodeId>& nodes) {
  if (nodes.size() == 1) return graph[nodes[0]].spans;
  std::vector<SpanId> spans;
  std::unordered_map<SpanId, int64_t> work;
  for (const NodeId id : nodes) {
    const Node& node = graph[id];
    const int64_t moved = node.results.empty() ? 0 : node.type().elements();
    work[node.home()] += std::max({flops(graph, node), moved, int64_t{1}});
  }
  const auto work_at_home = [&](NodeId id) { return work.at(graph[id].home()); };
  if (!nodes.empty()) spans.push_back(graph[std::ranges::max(nodes, {}, work_at_home)].home());
  for (const NodeId id : nodes) merge_spans(spans, graph[id].spans);
  return spans;
}

}  // namespace

Tensor KernelResult::as_source(const Tensor& theirs) const {
  const DType dtype = theirs.type.dtype;
  if (!is_native(dtype) || !is_float(dtype) || dtype == tensor.type.dtype) return tensor;
  return (grid ? grid->numbers_of(tensor) : tensor).converted(dtype);
}

Comparison identity_of(const std::string& name, const Graph& graph, const std::vector<NodeId>& nodes) {
  const Node& last = graph[nodes.back()];
  return {.name = name,
          .nodes = nodes,
          .spans = spans_of(graph, nodes),
          .device = to_string(last.device),
          .backend = last.backend};
}

bool is_worse(const Comparison& later, const Comparison& earlier) {
  const auto rank = [](const Comparison& one) {
    constexpr std::array kOrder{Verdict::NoCounterpart, Verdict::Matches, Verdict::NotComparable,
                                Verdict::Diverges};
    const bool has_non_finite = one.nans > 0 || one.infinities > 0;
    return std::tuple(std::ranges::find(kOrder, one.verdict) - kOrder.begin(), has_non_finite, one.error);
  };
  return earlier.verdict != Verdict::Diverges && rank(later) > rank(earlier);
}

}  // namespace spanlight
