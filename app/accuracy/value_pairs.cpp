// Two nodes are a pair, in this order of trust, where they
//
//   1. end the same call of two paired layers that call no others, whatever ops those spell it with;
//   2. apply the same op to paired operands, in paired layers;
//   3. are the same in a row of equal ops in paired layers, as after a block that only one model has;
//   4. apply the same op to paired operands, wherever they lie.
#include "app/accuracy/value_pairs.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_set>

#include "app/accuracy/plain_values.h"
#include "core/ops/op.h"

namespace spanlight {
namespace {

/// A scope, and which of its calls.
using Place = std::pair<ScopeId, uint32_t>;
/// An op's label, and the number of its result's elements.
using Kind = std::pair<std::string, int64_t>;

Kind kind_of(const Node& node) {
  return {node.label(), node.type().is_static() ? node.type().elements() : -1};
}

bool may_hold_the_same(const TensorType& left, const TensorType& right) {
  return left.is_static() && right.is_static() && left.elements() == right.elements() && left.rank() > 0 &&
         right.rank() > 0 && left.shape.back() == right.shape.back();
}

/// The nodes of a model that compute on its inputs.
class Work {
 public:
  explicit Work(const PlainModel& model) : model_(model) {
    for (const NodePtr& node : model.graph.nodes()) {
      const auto varies = [&](Value input) { return varying_.contains(input.node); };
      if (!node->is("input") && std::ranges::none_of(node->inputs, varies)) continue;
      varying_.insert(node->id);
      if (!node->is("input") && !node->results.empty() && !keeps_numbers(model.graph, *node)) add(*node);
    }
  }

  Place place_of(SpanId id) const {
    const Span& span = model_.origins[id];
    return {span.scope, model_.origins[span.call].index};
  }

  /// The roots of those that depend on an input.
  std::vector<Value> operands_of(const Node& node) const {
    std::vector<Value> operands;
    for (const Value input : node.inputs) {
      const Value root = root_of(model_.graph, input);
      if (varying_.contains(root.node)) operands.push_back(root);
    }
    return operands;
  }

  std::vector<const Node*> nodes;
  std::map<std::pair<Place, Kind>, std::vector<const Node*>> by_place;
  /// Of each call that makes no other, the last node that does more than move elements.
  std::map<CallId, const Node*> call_ends;

 private:
  void add(const Node& node) {
    nodes.push_back(&node);
    by_place[{place_of(node.home()), kind_of(node)}].push_back(&node);
    if (node.op->op_class == OpClass::Movement) return;
    for (const SpanId span : node.spans) {
      const CallId call = model_.origins[span].call;
      if (call != kRootCall && model_.origins[call].children.empty()) call_ends[call] = &node;
    }
  }

  PlainModel model_;
  std::unordered_set<NodeId> varying_;
};

class Pairing {
 public:
  Pairing(const PlainModel& ours, const PlainModel& theirs, const std::vector<std::optional<ScopeId>>& layers)
      : our_model_(ours), their_model_(theirs), ours_(ours), theirs_(theirs), layers_(layers) {
    for (const Node* node : theirs_.nodes)
      by_flow_[{kind_of(*node), theirs_.operands_of(*node)}].push_back(node);
  }

  std::unordered_map<Value, Value> run(const std::vector<size_t>& inputs) && {
    for (size_t index = 0; index < inputs.size(); ++index)
      pairs_[{our_model_.graph.inputs()[inputs[index]]}] = {their_model_.graph.inputs()[index]};
    pair_call_ends();
    for (const Node* node : ours_.nodes) {
      if (pairs_.contains(node->value())) continue;
      if (const Node* counterpart = counterpart_of(*node)) pair(*node, *counterpart);
    }
    return std::move(pairs_);
  }

 private:
  void pair(const Node& ours, const Node& theirs) {
    taken_.insert(theirs.id);
    for (uint32_t index = 0; index < std::min(ours.results.size(), theirs.results.size()); ++index)
      pairs_[ours.value(index)] = theirs.value(index);
  }

  /// A convolution that has taken in a batch norm ends two calls, and the later one counts.
  void pair_call_ends() {
    for (const auto& [id, node] : ours_.call_ends) {
      const Call& call = our_model_.origins[id];
      const std::optional<ScopeId> scope = layers_.at(call.scope.value);
      if (!scope || call.index >= their_model_.origins[*scope].calls.size()) continue;
      const auto end = theirs_.call_ends.find(their_model_.origins[*scope].calls[call.index]);
      if (end != theirs_.call_ends.end() && may_hold_the_same(node->type(), end->second->type()))
        pair(*node, *end->second);
    }
  }

  std::vector<const Node*> candidates_by_flow(const Node& node) const {
    std::vector<Value> operands = ours_.operands_of(node);
    for (Value& operand : operands) {
      const auto paired = pairs_.find(operand);
      if (paired == pairs_.end()) return {};
      operand = paired->second;
    }
    const auto found = by_flow_.find({kind_of(node), operands});
    std::vector<const Node*> candidates =
        found == by_flow_.end() ? std::vector<const Node*>() : found->second;
    std::erase_if(candidates, [&](const Node* candidate) { return taken_.contains(candidate->id); });
    return candidates;
  }

  const Node* candidate_by_place(const Node& node, const Place& their_place) const {
    const std::vector<const Node*>& row = ours_.by_place.at({ours_.place_of(node.home()), kind_of(node)});
    const auto other = theirs_.by_place.find({their_place, kind_of(node)});
    if (other == theirs_.by_place.end() || other->second.size() != row.size()) return nullptr;
    const Node* candidate = other->second[std::ranges::find(row, &node) - row.begin()];
    return taken_.contains(candidate->id) ? nullptr : candidate;
  }

  const Node* counterpart_of(const Node& node) const {
    const std::vector<const Node*> candidates = candidates_by_flow(node);
    const auto [scope, call] = ours_.place_of(node.home());
    if (const std::optional<ScopeId> their_scope = layers_.at(scope.value)) {
      const Place place{*their_scope, call};
      for (const Node* candidate : candidates) {
        if (theirs_.place_of(candidate->home()) == place) return candidate;
      }
      if (const Node* candidate = candidate_by_place(node, place)) return candidate;
    }
    return candidates.empty() ? nullptr : candidates.front();
  }

  PlainModel our_model_;
  PlainModel their_model_;
  Work ours_;
  Work theirs_;
  const std::vector<std::optional<ScopeId>>& layers_;
  /// Their nodes, by their operands.
  std::map<std::pair<Kind, std::vector<Value>>, std::vector<const Node*>> by_flow_;
  std::unordered_set<NodeId> taken_;
  std::unordered_map<Value, Value> pairs_;
};

}  // namespace

std::unordered_map<Value, Value> pair_values(const PlainModel& ours, const PlainModel& theirs,
                                             const std::vector<std::optional<ScopeId>>& layers,
                                             const std::vector<size_t>& inputs) {
  return Pairing(ours, theirs, layers).run(inputs);
}

}  // namespace spanlight
