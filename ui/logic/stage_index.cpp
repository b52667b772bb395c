#include "ui/logic/stage_index.h"

#include <algorithm>
#include <numeric>

namespace spanlight::ui {
namespace {

/// How many of a node's operands it reads itself.
size_t own_operands(const Node& node) {
  if (node.regions.empty()) return node.inputs.size();
  if (node.is("while")) return 0;
  return node.is("if") ? 1 : node.inputs.size();
}

}  // namespace

StageIndex::Lists::Lists(const std::vector<std::pair<uint32_t, uint32_t>>& members)
    : members_(members.size()) {
  if (members.empty()) return;
  starts_.resize(std::ranges::max(members).first + 2);
  for (const auto& [list, member] : members) ++starts_[list + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<uint32_t> next = starts_;
  for (const auto& [list, member] : members) members_[next[list]++] = member;
}

StageIndex::Positions StageIndex::Lists::operator[](size_t list) const {
  if (list + 1 >= starts_.size()) return {};
  return Positions(members_).subspan(starts_[list], starts_[list + 1] - starts_[list]);
}

StageIndex::StageIndex(std::string name, Graph graph) : name_(std::move(name)), graph_(std::move(graph)) {
  index(graph_);
  std::vector<std::pair<uint32_t, uint32_t>> pairs;
  for (const Entry& entry : entries_) {
    for (const SpanId span : entry.node->spans) pairs.emplace_back(span.value, position(entry));
  }
  by_span_ = Lists(pairs);
  pairs.clear();
  visit_edges(graph_, [&](Value value, NodeId reader) {
    if (const Entry* producer = find(value.node))
      pairs.emplace_back(position(*producer), positions_.at(reader));
  });
  readers_ = Lists(pairs);
  for (auto& [producer, reader] : pairs) std::swap(producer, reader);
  producers_ = Lists(pairs);
}

const StageIndex::Entry* StageIndex::find(NodeId id) const {
  const std::optional<size_t> found = positions_.find(id);
  return found ? &entries_[*found] : nullptr;
}

void StageIndex::index(const Graph& graph) {
  for (const NodePtr& node : graph.nodes()) {
    for (const auto& region : node->regions) index(*region);
    positions_.add(node->id, entries_.size());
    entries_.push_back({.node = node.get(),
                        .graph = &graph,
                        .home = node->home(),
                        .is_op = is_op(*node),
                        .is_copy = node->is("device_copy")});
  }
  for (const Group& group : graph.groups()) {
    for (const NodeId member : group.nodes) entries_[positions_.at(member)].group = &group;
  }
}

bool is_op(const Node& node) { return !node.is("input") && !node.is("constant"); }

std::string node_title(const Node& node) {
  const Attribute* name = is_op(node) ? nullptr : node.attributes.find("name");
  return name != nullptr ? name->text() : node.label();
}

std::string_view without_number(std::string_view source) {
  const size_t last = source.find_last_not_of("0123456789");
  const bool is_numbered = last != std::string_view::npos && last + 1 < source.size() && source[last] == '_';
  return is_numbered ? source.substr(0, last) : source;
}

void visit_edges(const Graph& graph, const std::function<void(Value, NodeId)>& visit) {
  for (const NodePtr& node : graph.nodes()) {
    const size_t own = own_operands(*node);
    for (size_t index = 0; index < own; ++index) visit(node->inputs[index], node->id);
    for (const auto& region : node->regions) {
      size_t operand = own;
      for (const NodeId input : region->inputs()) {
        if (operand < node->inputs.size()) visit(node->inputs[operand++], input);
      }
      visit_edges(*region, visit);
      for (const Value output : region->outputs()) visit(output, node->id);
    }
  }
}

}  // namespace spanlight::ui
