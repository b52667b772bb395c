#include <algorithm>
#include <set>
#include <unordered_set>

#include "core/ops/op.h"
#include "core/passes/graph_editor.h"

namespace spanlight {
namespace {

/// The nodes that depend on no input and that generated code can evaluate.
std::unordered_set<NodeId> foldable_nodes(const Graph& graph) {
  std::unordered_set<NodeId> foldable;
  for (const NodePtr& node : graph.nodes()) {
    const auto is_foldable = [&](Value input) { return foldable.contains(input.node); };
    if (node->is("constant") ||
        (node->op->type_rule && std::all_of(node->inputs.begin(), node->inputs.end(), is_foldable))) {
      foldable.insert(node->id);
    }
  }
  return foldable;
}

/// The foldable nodes whose values the rest of the graph reads.
std::unordered_set<NodeId> frontier_of(const Graph& graph) {
  const std::unordered_set<NodeId> foldable = foldable_nodes(graph);
  std::unordered_set<NodeId> read;
  std::unordered_set<NodeId> frontier;
  for (const Value output : graph.outputs()) read.insert(output.node);
  for (auto next = graph.nodes().rbegin(); next != graph.nodes().rend(); ++next) {
    const Node& node = **next;
    if (foldable.contains(node.id)) {
      if (!read.contains(node.id)) continue;
      // Storing a fill or a broadcast would take memory and save no work.
      if (!node.is("constant") && !node.is("fill") && !node.is("broadcast")) {
        frontier.insert(node.id);
        continue;
      }
    }
    for (const Value input : node.inputs) read.insert(input.node);
  }
  return frontier;
}

/// `root` and all that it depends on.
Graph definition_of(const Graph& graph, const Node& root) {
  std::set<size_t> positions;
  for (std::vector<NodeId> pending{root.id}; !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (!positions.insert(graph.position(id)).second) continue;
    for (const Value input : graph[id].inputs) pending.push_back(input.node);
  }
  Graph definition;
  for (const size_t position : positions) definition.add(graph.nodes()[position]);
  definition.set_outputs({root.value()});
  return definition;
}

Value fold(Builder& builder, const Graph& graph, const Node& root, Fates& fates) {
  Node constant{.results = root.results, .definition = std::make_shared<Graph>(definition_of(graph, root))};
  std::vector<SpanId> spans = root.spans;
  const Node* largest_weight = nullptr;
  for (const NodePtr& part : constant.definition->nodes()) {
    merge_spans(spans, part->spans);
    fates[part->id] = {Fate::Kind::Folded, {}};
    if (part->weight && (!largest_weight || part->type().bytes() > largest_weight->type().bytes()))
      largest_weight = part.get();
  }
  if (largest_weight) constant.attributes.set("name", largest_weight->attributes["name"]);
  constant.attributes.set("folded", std::string(root.op_name()));
  builder.stamp({std::move(spans), {}, {}});
  return builder.add("constant", std::move(constant)).value();
}

}  // namespace

Graph fold_constants(const Graph& graph, PassContext& context) {
  const std::unordered_set<NodeId> frontier = frontier_of(graph);
  GraphEditor editor(graph, context, [&](const Graph& region) { return fold_constants(region, context); });
  for (const NodePtr& node : graph.nodes()) {
    if (frontier.contains(node->id)) {
      editor.redirect(node->value(), fold(editor.builder(), graph, *node, context.fates));
    } else {
      editor.builder().keep(editor.updated(node));
    }
  }
  return editor.finish();
}

}  // namespace spanlight
