#include "core/lower/narrow_caches.h"

#include <algorithm>

#include "core/ir/state.h"
#include "core/ops/op.h"
#include "core/passes/graph_editor.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

bool only_moves(const Node& node) {
  return node.is("reshape") || node.is("transpose") || node.is("broadcast") || node.is("slice");
}

/// The nodes that hold the state's elements, itself first. Empty unless it is a cache.
std::vector<NodeId> holders_of_cache(const Graph& graph, const Uses& uses, const Node& state) {
  std::vector<NodeId> holders{state.id};
  bool is_stored = false;
  for (size_t next = 0; next < holders.size(); ++next) {
    const Value value{holders[next]};
    if (uses.is_output(value.node)) return {};
    for (const NodeId id : uses.readers(value.node)) {
      const Node& reader = graph[id];
      if (reader.backend != kNative || std::ranges::count(reader.inputs, value) != 1) return {};
      if (reader.is(kStoreStateOp) && reader.attributes == state.attributes) {
        is_stored = true;
      } else if ((writes_part(reader) || only_moves(reader)) && reader.inputs[0] == value) {
        holders.push_back(id);
      } else if (!reader.is("matmul") || reader.inputs[1] != value) {
        return {};
      }
    }
  }
  return is_stored ? holders : std::vector<NodeId>();
}

bool asks_for_few_bits(const PrecisionRule* rule) {
  using enum Precision;
  return rule != nullptr && rule->precision != Saved && rule->precision != Float32 && rule->precision != Tf32;
}

}  // namespace

bool writes_part(const Node& node) {
  return node.is("update_slice") || (node.is("scatter") && node.attributes["combine"].text() == "replace");
}

Graph narrow_caches(const Graph& graph, PassContext& context, const ScopeRules& rules) {
  const Uses uses(graph);
  std::unordered_map<NodeId, const PrecisionRule*> narrowed;
  for (const NodePtr& node : graph.nodes()) {
    if (!node->is(kStateOp) || node->type().dtype != DType::Float32 ||
        !asks_for_few_bits(rules.precision(*node)))
      continue;
    for (const NodeId holder : holders_of_cache(graph, uses, *node))
      narrowed.emplace(holder, rules.precision(*node));
  }
  if (narrowed.empty()) return graph;

  GraphEditor editor(graph, context, [](const Graph& region) { return region; });
  for (const NodePtr& original : graph.nodes()) {
    Node node = *editor.updated(original);
    const bool is_product = node.is("matmul");
    if (const auto found = narrowed.find(is_product ? node.inputs[1].node : node.id);
        found != narrowed.end()) {
      const PrecisionRule& rule = *found->second;
      const DType dtype = rule.precision == Precision::Float16 ? DType::Float16 : DType::BFloat16;
      node.precision = rule.precision;
      explain(node, cat(rule, " holds the cache in ", dtype));
      editor.builder().stamp(stamp_of(node));
      if (!is_product) node.results[0].type.dtype = dtype;
      if (node.is(kStateOp)) node.inputs[0] = editor.builder().cast(node.inputs[0], dtype);
      if (writes_part(node)) node.inputs[1] = editor.builder().cast(node.inputs[1], dtype);
    }
    editor.keep(original, std::move(node));
  }
  return editor.finish();
}

}  // namespace spanlight
