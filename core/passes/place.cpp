// Gives each node its device by the placement rules, and records the reason.
#include "core/ops/op.h"
#include "core/passes/graph_editor.h"
#include "core/passes/scope_rules.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// Why the node cannot leave the host; empty where it can.
std::string reason_to_stay_on_host(const Graph& graph, const Node& node) {
  if (node.is("opaque")) return "this op runs only on the host";
  if (node.op->op_class != OpClass::Control) return {};
  std::vector<TensorType> types = graph.types(node.inputs);
  for (const Result& result : node.results) types.push_back(result.type);
  for (const auto& region : node.regions) {
    for (const Value output : region->outputs()) types.push_back(region->type(output));
  }
  for (const TensorType& type : types) {
    if (!type.is_static() || !is_native(type.dtype)) return cat("only LibTorch can hold its ", type);
  }
  return {};
}

void assign_device(Node& node, const PlacementRule* rule, const VirtualDevice& fallback,
                   const std::string& host_reason) {
  const VirtualDevice wanted = rule ? rule->device.completed_from(fallback) : fallback;
  const std::string cause = rule ? to_string(*rule) : "the default device";
  node.device = host_reason.empty() ? wanted : VirtualDevice::host();
  if (node.device != wanted) {
    explain(node, cat(cause, " gives way, since ", host_reason));
  } else if (node.reason.empty()) {
    node.reason = cause;
  }
}

/// The device is settled first, and an offload rule never moves a node.
void check_offload(Node& node, const OffloadRule& rule) {
  if (node.is("opaque")) {
    if (rule.backend != kLibTorch) give_way(node, rule, "only LibTorch runs this op");
  } else if (rule.backend == kNative) {
    explain(node, cat(rule, " keeps it native"));
  } else if (!node.device.is_host()) {
    give_way(node, rule, cat(rule.backend, " runs only on the host, not on ", node.device));
  }
}

/// `owner` is the control flow that `graph` is a region of, or null.
Graph place_nodes(const Graph& graph, PassContext& context, const ScopeRules& rules, const Node* owner) {
  const Node* current = nullptr;
  GraphEditor editor(graph, context,
                     [&](const Graph& region) { return place_nodes(region, context, rules, current); });
  for (const NodePtr& node : graph.nodes()) {
    if (node->is("constant")) {
      editor.builder().keep(node);
      continue;
    }
    Node placed = *node;
    if (placed.is("input")) {
      placed.device = owner ? owner->device : VirtualDevice::host();
      placed.reason =
          owner ? cat("it arrives where its ", owner->op_name(), " runs") : "inputs arrive on the host";
    } else if (!placed.device.is_constrained()) {
      assign_device(placed, rules.placement(placed), context.options.device,
                    reason_to_stay_on_host(graph, placed));
      if (const OffloadRule* rule = rules.offload(placed)) check_offload(placed, *rule);
    }
    current = &placed;
    placed.regions = editor.updated(node)->regions;
    editor.keep(node, std::move(placed));
  }
  return editor.finish();
}

}  // namespace

Graph place(const Graph& graph, PassContext& context) {
  for (Problem& problem : unmatched_rules(context.origins, context.options))
    context.problems.push_back(std::move(problem));
  return place_nodes(graph, context, ScopeRules(context.origins, context.options), nullptr);
}

}  // namespace spanlight
