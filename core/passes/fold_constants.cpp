// Replaces what depends on no input by constants, without computing or reading anything.
//
// The frontier is the foldable nodes that the rest of the graph reads. Each becomes a `constant` that holds
// its subgraph as a definition, which is compiled and evaluated once before the first run.
#include <algorithm>
#include <set>

#include "core/ir/prefetch.h"
#include "core/ir/state.h"
#include "core/ops/causal_mask.h"
#include "core/ops/op.h"
#include "core/passes/graph_editor.h"

namespace spanlight {
namespace {

/// The constants made so far, by the id of the node that each stands for.
using Folded = std::unordered_map<NodeId, NodePtr>;

/// Definitions nest, and are evaluated and freed by recursion. The rest of a longer chain runs with the
/// model.
constexpr int kLongestChain = 2000;

/// Folding would make it four times as large, so whatever reads it dequantizes it as it goes.
bool is_quantized_weight(const Graph& graph, const Node& node) {
  return node.is("dequantize") && size_of(graph.type(node.inputs[0]).dtype) == 1;
}

/// By position, the nodes that depend on no input and that generated code can evaluate. A region may never
/// run, so there an op that can refuse its indices has to wait until it does.
std::vector<bool> foldable_nodes(const Graph& graph, bool is_region) {
  std::vector<bool> foldable(graph.nodes().size());
  // For each of those, the longest chain of ops that leads to it.
  std::vector<int> depths(foldable.size());
  for (size_t position = 0; position < foldable.size(); ++position) {
    prefetch_after(graph.nodes(), position);
    const Node& node = *graph.nodes()[position];
    if (is_region && (node.is("gather") || node.is("scatter"))) continue;
    if (!node.is("constant") && !node.op->type_rule) continue;
    if (is_quantized_weight(graph, node) || is_causal_mask(node)) continue;
    int& depth = depths[position];
    for (const Value input : node.inputs) {
      const size_t operand = graph.position(input.node);
      depth = std::max(depth, 1 + (foldable[operand] ? depths[operand] : kLongestChain));
    }
    foldable[position] = depth <= kLongestChain;
  }
  return foldable;
}

/// By position, the foldable nodes whose values the rest of the graph reads.
std::vector<bool> frontier_of(const Graph& graph, bool is_region) {
  const std::vector<bool> foldable = foldable_nodes(graph, is_region);
  std::vector<bool> read(foldable.size());
  std::vector<bool> frontier(foldable.size());
  for (const Value output : graph.outputs()) read[graph.position(output.node)] = true;
  for (size_t position = foldable.size(); position-- > 0;) {
    prefetch_before(graph.nodes(), position);
    const Node& node = *graph.nodes()[position];
    if (foldable[position]) {
      if (!read[position]) continue;
      // Storing a fill or a broadcast would take memory and save no work.
      frontier[position] = !node.is("constant") && !node.is("fill") && !node.is("broadcast");
      if (frontier[position]) continue;
    }
    for (const Value input : node.inputs) read[graph.position(input.node)] = true;
  }
  return frontier;
}

/// The constant that a node was folded into, under that node's id, by which a later definition reads it.
const NodePtr& stand_in_for(NodeId id, Folded& folded) {
  NodePtr& constant = folded.at(id);
  if (constant->id != id) {
    auto stand_in = std::make_shared<Node>(*constant);
    stand_in->id = id;
    constant = std::move(stand_in);
  }
  return constant;
}

/// `root` and what it depends on, back to the earlier constants: a chain of them would otherwise repeat
/// itself in each.
Graph definition_of(const Graph& graph, const Node& root, Folded& folded) {
  std::set<size_t> positions;
  for (std::vector<NodeId> pending{root.id}; !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (!positions.insert(graph.position(id)).second || folded.contains(id)) continue;
    for (const Value input : graph[id].inputs) pending.push_back(input.node);
  }
  Graph definition;
  for (const size_t position : positions) {
    const NodePtr& node = graph.nodes()[position];
    definition.add(folded.contains(node->id) ? stand_in_for(node->id, folded) : node);
  }
  definition.set_outputs({root.value()});
  return definition;
}

Value fold(Builder& builder, const Graph& graph, const Node& root, Folded& folded, Fates& fates) {
  Node constant{.results = root.results,
                .definition = std::make_shared<Graph>(definition_of(graph, root, folded))};
  std::vector<SpanId> spans = root.spans;
  const Node* largest_weight = nullptr;
  for (const NodePtr& part : constant.definition->nodes()) {
    if (part->definition) continue;
    merge_spans(spans, part->spans);
    fates[part->id] = {Fate::Kind::Folded, {}};
    if (part->weight && (!largest_weight || part->type().bytes() > largest_weight->type().bytes()))
      largest_weight = part.get();
  }
  if (largest_weight) constant.attributes.set("name", largest_weight->attributes["name"]);
  if (largest_weight && is_state(*largest_weight)) mark_as_state(constant);
  constant.attributes.set("folded", std::string(root.op_name()));
  builder.stamp({std::move(spans), {}, {}});
  const Node& added = builder.add("constant", std::move(constant));
  folded.emplace(root.id, builder.nodes().back());
  return added.value();
}

Graph fold_graph(const Graph& graph, PassContext& context, bool is_region) {
  const std::vector<bool> frontier = frontier_of(graph, is_region);
  GraphEditor editor(graph, context, [&](const Graph& region) { return fold_graph(region, context, true); });
  Folded folded;
  for (const NodePtr& node : graph.nodes()) {
    if (frontier[graph.position(node->id)]) {
      editor.redirect(node->value(), fold(editor.builder(), graph, *node, folded, context.fates));
    } else {
      editor.builder().keep(editor.updated(node));
    }
  }
  return editor.finish();
}

}  // namespace

Graph fold_constants(const Graph& graph, PassContext& context) { return fold_graph(graph, context, false); }

}  // namespace spanlight
