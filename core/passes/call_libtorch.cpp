// Hands the ops that a rule names back to LibTorch.
//
// Readers of a source op's values get those of one opaque call instead, and the nodes that computed them are
// swept away. What the removal of aliases added around the op stays.
#include <algorithm>
#include <unordered_set>

#include "core/ir/state.h"
#include "core/ops/cost.h"
#include "core/ops/op.h"
#include "core/passes/graph_editor.h"
#include "core/passes/scope_rules.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

bool is_operand(const SourceCall& call, Value value) {
  return std::any_of(call.operands.begin(), call.operands.end(),
                     [&](const SourceOperand& operand) { return operand.value == value; });
}

/// The nodes between a call's operands and its returns.
std::vector<NodeId> nodes_of(const SourceCall& call, const Graph& graph) {
  std::vector<NodeId> nodes;
  std::unordered_set<NodeId> seen;
  const auto visit = [&](Value value) {
    if (graph.contains(value.node) && !is_operand(call, value) && seen.insert(value.node).second)
      nodes.push_back(value.node);
  };
  for (const std::optional<Value>& value : call.returns) {
    if (value) visit(*value);
  }
  for (size_t next = 0; next < nodes.size();) {
    const Node& node = graph[nodes[next++]];
    for (const Value input : node.inputs) {
      if (graph.producer(input).home() == node.home()) visit(input);
    }
  }
  return nodes;
}

class CallSwapper {
 public:
  CallSwapper(const Graph& graph, PassContext& context, const ScopeRules& rules)
      : graph_(&graph),
        context_(&context),
        rules_(&rules),
        uses_(graph),
        editor_(graph, context, [&context, &rules](const Graph& region) {
          return CallSwapper(region, context, rules).run();
        }) {
    for (const SourceCall& call : context.source_calls) {
      const std::vector<NodeId> nodes = nodes_of(call, graph);
      for (const NodeId id : nodes) call_of_.emplace(id, &call);
      const auto by_position = [&](NodeId a, NodeId b) { return graph.position(a) < graph.position(b); };
      if (!nodes.empty()) last_nodes_.insert(*std::max_element(nodes.begin(), nodes.end(), by_position));
    }
  }

  Graph run() {
    for (const NodePtr& node : graph_->nodes()) {
      Node edited = *editor_.updated(node);
      const OffloadRule* rule = rules_->asking_for(kLibTorch, edited);
      const std::string refusal = rule ? reason_to_refuse(edited) : "";
      const bool is_swapped = rule && refusal.empty();
      if (rule) give_way(edited, *rule, is_swapped ? "a write through a view needs it too" : refusal);
      editor_.keep(node, std::move(edited));
      if (!is_swapped && is_unread(node->id)) roots_.insert(node->id);
      if (is_swapped && last_nodes_.contains(node->id)) swap(*call_of_.at(node->id), *node, *rule);
    }
    return sweep(editor_.builder().finish(editor_.current(graph_->outputs())), *context_,
                 [&](const Node& node) { return roots_.contains(node.id); });
  }

 private:
  bool is_unread(NodeId id) const { return uses_.readers(id).empty() && !uses_.is_output(id); }

  std::string reason_to_refuse(const Node& node) const {
    if (!node.regions.empty()) return "control flow stays native around the ops that it runs";
    const auto found = call_of_.find(node.id);
    if (found != call_of_.end()) return found->second->refusal;
    return "it is no call of the model's: it stands for a write through a view, or for control flow";
  }

  /// An operand that the conversion did not use matters only by its type.
  Value operand_of(const SourceOperand& operand) {
    Builder& builder = editor_.builder();
    // The call was recorded before a written buffer was given its `state`.
    if (operand.value && graph_->contains(operand.value->node)) {
      for (const NodeId reader : uses_.readers(operand.value->node)) {
        if ((*graph_)[reader].is(kStateOp)) return editor_.current({(*graph_)[reader].value()})[0];
      }
    }
    if (operand.value && builder.contains(operand.value->node)) return editor_.current({*operand.value})[0];
    return builder.fill(operand.known.is_none() ? Attribute(0) : operand.known, operand.type);
  }

  void swap(const SourceCall& call, const Node& last, const OffloadRule& rule) {
    Builder& builder = editor_.builder();
    const std::vector<NodeId> replaced = nodes_of(call, *graph_);
    Stamp stamp{last.spans, last.device, cat(last.reason, "; ", rule, " hands it to LibTorch")};
    for (const NodeId id : replaced) merge_spans(stamp.spans, (*graph_)[id].spans);
    builder.stamp({last.spans, last.device, cat(last.reason, "; it makes an operand for LibTorch")});
    Node node{.attributes = call.call, .backend = kLibTorch};
    for (const SourceOperand& operand : call.operands) node.inputs.push_back(operand_of(operand));

    std::vector<int64_t> kept;
    std::vector<Value> returns;
    for (size_t position = 0; position < call.returns.size(); ++position) {
      const std::optional<Value>& value = call.returns[position];
      if (!value || !graph_->contains(value->node)) continue;
      kept.push_back(static_cast<int64_t>(position));
      returns.push_back(*value);
      node.results.push_back(graph_->producer(*value).results[value->index]);
    }
    node.attributes.set("keep", kept);
    int64_t replaced_flops = 0;
    for (const NodeId id : replaced) replaced_flops += flops(*graph_, (*graph_)[id]);
    node.attributes.set(kReplacedFlops, replaced_flops);
    builder.stamp(std::move(stamp));
    const Node& made = builder.add("opaque", std::move(node));
    for (uint32_t index = 0; index < returns.size(); ++index) {
      editor_.redirect(returns[index], made.value(index));
      if (is_unread(returns[index].node)) roots_.insert(made.id);
    }
    for (const NodeId id : replaced) context_->fates[id] = {Fate::Kind::Rewritten, made.id};
  }

  const Graph* graph_;
  PassContext* context_;
  const ScopeRules* rules_;
  Uses uses_;
  GraphEditor editor_;
  std::unordered_map<NodeId, const SourceCall*> call_of_;
  /// Each call is made where its last node stood, which is after all its operands.
  std::unordered_set<NodeId> last_nodes_;
  /// What was dead before is left for dead_code.
  std::unordered_set<NodeId> roots_;
};

}  // namespace

Graph call_libtorch(const Graph& graph, PassContext& context) {
  const ScopeRules rules(context.origins, context.options);
  return CallSwapper(graph, context, rules).run();
}

}  // namespace spanlight
