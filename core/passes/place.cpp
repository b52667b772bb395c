#include "core/ops/op.h"
#include "core/passes/graph_editor.h"
#include "core/passes/scope_rules.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

void assign_device(Node& node, const PlacementRule* rule, const VirtualDevice& fallback) {
  const VirtualDevice wanted = rule ? rule->device.completed_from(fallback) : fallback;
  const std::string cause = rule ? to_string(*rule) : "the default device";
  const bool needs_host = node.is("opaque") || node.op->op_class == OpClass::Control;
  node.device = needs_host ? VirtualDevice::host() : wanted;
  if (node.device != wanted) {
    explain(node, cause + " gives way, since this op runs only on the host");
  } else if (node.reason.empty()) {
    node.reason = cause;
  }
}

/// The device is settled first, and an offload rule never moves a node.
void check_offload(Node& node, const OffloadRule& rule) {
  if (node.is("opaque")) {
    if (rule.backend != Backend::LibTorch) give_way(node, rule, "only LibTorch runs this op");
  } else if (rule.backend == Backend::Native) {
    explain(node, cat(rule, " keeps it native"));
  } else if (!node.device.is_host()) {
    give_way(node, rule, cat(rule.backend, " runs only on the host, not on ", node.device));
  }
}

Graph place_nodes(const Graph& graph, PassContext& context, const ScopeRules& rules) {
  GraphEditor editor(graph, context,
                     [&](const Graph& region) { return place_nodes(region, context, rules); });
  for (const NodePtr& node : graph.nodes()) {
    Node placed = *editor.updated(node);
    if (placed.is("input")) {
      placed.device = VirtualDevice::host();
      placed.reason = "inputs arrive on the host";
    } else if (!placed.is("constant") && !placed.device.is_constrained()) {
      assign_device(placed, rules.placement(placed), context.options.default_device);
      if (const OffloadRule* rule = rules.offload(placed)) check_offload(placed, *rule);
    }
    editor.keep(node, std::move(placed));
  }
  return editor.finish();
}

}  // namespace

Graph place(const Graph& graph, PassContext& context) {
  for (Problem& problem : unmatched_rules(context.origins, context.options))
    context.problems.push_back(std::move(problem));
  return place_nodes(graph, context, ScopeRules(context.origins, context.options));
}

}  // namespace spanlight
