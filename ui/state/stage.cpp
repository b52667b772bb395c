#include "ui/state/stage.h"

namespace spanlight::ui {

Stage::Stage(std::string name, Graph graph) : name_(std::move(name)), graph_(std::move(graph)) {
  index(graph_);
}

const Stage::Entry* Stage::find(NodeId id) const {
  const auto found = positions_.find(id);
  return found == positions_.end() ? nullptr : &entries_[found->second];
}

void Stage::index(const Graph& graph) {
  for (const NodePtr& node : graph.nodes()) {
    for (const auto& region : node->regions) index(*region);
    positions_[node->id] = entries_.size();
    entries_.push_back({.node = node.get(), .graph = &graph});
  }
  for (const Group& group : graph.groups()) {
    for (const NodeId member : group.nodes) entries_[positions_.at(member)].group = &group;
  }
}

bool is_op(const Node& node) { return !node.is("input") && !node.is("constant"); }

}  // namespace spanlight::ui
