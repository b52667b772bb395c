#include "core/lower/offload_report.h"

#include "core/ops/precisions.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

using NodeIndex = std::unordered_map<NodeId, const Node*>;

NodeIndex index_of(const Graph& graph) {
  NodeIndex index;
  for (const Node* node : graph.all_nodes()) index.emplace(node->id, node);
  return index;
}

/// An imported op on its way through the stages.
struct Trail {
  OffloadEntry entry;
  /// The node that does its work; null once none does.
  const Node* node = nullptr;
  /// The last change that the user would not expect from the op's name.
  std::string change;
};

std::string why_gone(const Stage& stage, const Fate* fate) {
  if (!fate) return cat("removed by ", stage.name, ": no output depends on it");
  if (fate->kind == Fate::Kind::Folded) return "folded into a constant, which is computed once";
  return cat("removed by ", stage.name, ": it changes nothing");
}

void advance(Trail& trail, const Stage& stage, const NodeIndex& nodes) {
  NodeId id = trail.node->id;
  bool is_merged = false;
  while (!nodes.contains(id)) {
    const auto found = stage.fates.find(id);
    const Fate* fate = found == stage.fates.end() ? nullptr : &found->second;
    if (!fate || !fate->heir) {
      trail.node = nullptr;
      trail.entry.reason = why_gone(stage, fate);
      return;
    }
    is_merged = fate->kind == Fate::Kind::Merged;
    id = *fate->heir;
  }
  const Node* heir = nodes.at(id);
  if (is_merged) {
    trail.change = "merged with an earlier op that computes the same";
  } else if (heir->op != trail.node->op) {
    trail.change = cat(stage.name, " moved its work to ", heir->label());
  }
  trail.node = heir;
}

void add_precisions(const Graph& graph, std::unordered_map<NodeId, std::string>& precisions) {
  for (const NodePtr& node : graph.nodes()) {
    precisions.emplace(node->id, precision_of(graph, *node));
    for (const auto& region : node->regions) add_precisions(*region, precisions);
  }
}

OffloadEntry conclude(Trail trail, const std::unordered_map<NodeId, std::string>& precisions) {
  OffloadEntry entry = std::move(trail.entry);
  if (!trail.node) return entry;
  entry.precision = precisions.at(trail.node->id);
  entry.backend = trail.node->backend;
  entry.device = to_string(trail.node->device);
  if (trail.node->offload) entry.pattern = trail.node->offload->pattern;
  entry.reason = cat(trail.node->reason, trail.change.empty() ? "" : "; ", trail.change);
  return entry;
}

}  // namespace

OffloadReport report_offloads(const Graph& imported, const std::vector<Stage>& stages) {
  std::vector<Trail> trails;
  for (const Node* node : imported.all_nodes()) {
    if (!node->is("input") && !node->is("constant"))
      trails.push_back({{.node = node->id, .op = node->label(), .span = node->home()}, node, {}});
  }
  for (const Stage& stage : stages) {
    const NodeIndex nodes = index_of(*stage.graph);
    for (Trail& trail : trails) {
      if (trail.node) advance(trail, stage, nodes);
    }
  }
  std::unordered_map<NodeId, std::string> precisions;
  add_precisions(*stages.back().graph, precisions);
  OffloadReport report;
  for (Trail& trail : trails) report.entries.push_back(conclude(std::move(trail), precisions));
  return report;
}

}  // namespace spanlight
