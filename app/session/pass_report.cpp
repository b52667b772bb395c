#include "app/session/pass_report.h"

#include <algorithm>

namespace spanlight {
namespace {

using NodeIndex = std::unordered_map<NodeId, const Node*>;
using Cause = DroppedNode::Cause;

NodeIndex index_of(const std::vector<const Node*>& nodes) {
  NodeIndex index;
  for (const Node* node : nodes) index.emplace(node->id, node);
  return index;
}

bool differ(const Node& left, const Node& right) {
  if (&left == &right) return false;
  return left.op != right.op || left.attributes != right.attributes || left.spans != right.spans ||
         left.device != right.device || left.backend != right.backend || left.offload != right.offload ||
         left.inputs.size() != right.inputs.size() ||
         !std::ranges::equal(left.results, right.results, {}, &Result::type, &Result::type);
}

Cause cause_of(Fate::Kind kind) {
  switch (kind) {
    case Fate::Kind::Merged:
      return Cause::Merged;
    case Fate::Kind::Folded:
      return Cause::Folded;
    case Fate::Kind::Identity:
      return Cause::Identity;
    default:
      return Cause::Rewritten;
  }
}

/// A pass may drop an heir in its turn, so this follows them to one that is left.
DroppedNode follow(const Node& node, const Fates& fates, const NodeIndex& after) {
  DroppedNode dropped{node.id, node.label(), node.spans};
  NodeId id = node.id;
  while (!after.contains(id)) {
    const auto fate = fates.find(id);
    dropped.cause = fate == fates.end() ? Cause::Dead : cause_of(fate->second.kind);
    if (fate == fates.end() || !fate->second.heir) return dropped;
    id = *fate->second.heir;
  }
  dropped.heir = id;
  dropped.heir_op = after.at(id)->label();
  dropped.heir_home = after.at(id)->home();
  return dropped;
}

void record_changes(const Stage& previous, const Stage& stage, PassRecord& record) {
  const std::vector<const Node*> old_nodes = previous.graph->all_nodes();
  const std::vector<const Node*> new_nodes = stage.graph->all_nodes();
  const NodeIndex before = index_of(old_nodes);
  const NodeIndex after = index_of(new_nodes);
  record.stage_before = previous.name;
  record.milliseconds = stage.milliseconds;
  record.nodes_before = std::ssize(old_nodes);
  record.nodes_after = std::ssize(new_nodes);
  for (const Node* node : new_nodes) {
    if (!before.contains(node->id)) {
      record.added.push_back(node->id);
    } else if (differ(*before.at(node->id), *node)) {
      record.changed.push_back(node->id);
    }
  }
  for (const Node* node : old_nodes) {
    if (!after.contains(node->id)) record.dropped.push_back(follow(*node, stage.fates, after));
  }
}

}  // namespace

PassReport report_passes(const std::vector<Stage>& stages, std::vector<PassRecord> passes) {
  PassReport report{std::move(passes)};
  size_t position = 0;
  for (PassRecord& record : report.passes) {
    if (record.state != PassRecord::State::Ran) continue;
    ++position;
    record_changes(stages.at(position - 1), stages.at(position), record);
  }
  return report;
}

}  // namespace spanlight
