#include <algorithm>

#include "core/ops/op.h"
#include "core/passes/graph_editor.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// A path without the segments that torch.compile and DataParallel wrap a model in.
std::string without_wrappers(const std::string& path) {
  std::vector<std::string> segments = split(path, '.');
  std::erase_if(segments, [](const std::string& name) { return name == "_orig_mod" || name == "module"; });
  return join(segments, ".");
}

bool matches(const PlacementRule& rule, const Scope& scope) {
  return matches_glob(rule.glob, scope.path) || matches_glob(rule.glob, without_wrappers(scope.path));
}

/// The last rule that covers each scope, by id, or null.
std::vector<const PlacementRule*> rules_by_scope(PassContext& context) {
  const std::vector<Scope>& scopes = context.origins.scopes();
  std::vector<const PlacementRule*> chosen(scopes.size());
  for (const PlacementRule& rule : context.options.rules) {
    for (size_t index = 0; index < scopes.size(); ++index) {
      if (chosen[scopes[index].parent.value] == &rule || matches(rule, scopes[index])) chosen[index] = &rule;
    }
    if (std::find(chosen.begin(), chosen.end(), &rule) == chosen.end()) {
      context.problems.push_back(
          {.message = cat("The rule '", rule.glob, "' matches no scope of this model.")});
    }
  }
  return chosen;
}

void assign(Node& node, const PlacementRule* rule, const VirtualDevice& fallback) {
  const VirtualDevice wanted = rule ? rule->device.completed_from(fallback) : fallback;
  const std::string cause = rule ? cat("the rule '", rule->glob, '\'') : "the default device";
  const OpClass op_class = node.op->op_class;
  const bool needs_host =
      op_class == OpClass::Source || op_class == OpClass::Control || op_class == OpClass::Opaque;
  node.device = needs_host ? VirtualDevice::host() : wanted;
  if (node.is("input")) {
    node.reason = "inputs arrive on the host";
  } else if (node.device != wanted) {
    node.reason +=
        cat(node.reason.empty() ? "" : "; ", cause, " gives way, since this op runs only on the host");
  } else if (node.reason.empty()) {
    node.reason = cause;
  }
}

Graph place_nodes(const Graph& graph, PassContext& context, const std::vector<const PlacementRule*>& rules) {
  GraphEditor editor(graph, context,
                     [&](const Graph& region) { return place_nodes(region, context, rules); });
  for (const NodePtr& node : graph.nodes()) {
    Node placed = *editor.updated(node);
    const PlacementRule* rule = rules[context.origins[placed.home()].scope.value];
    if (!placed.is("constant")) assign(placed, rule, context.options.default_device);
    editor.keep(node, std::move(placed));
  }
  return editor.finish();
}

}  // namespace

Graph place(const Graph& graph, PassContext& context) {
  return place_nodes(graph, context, rules_by_scope(context));
}

}  // namespace spanlight
