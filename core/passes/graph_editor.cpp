#include "core/passes/graph_editor.h"

#include <algorithm>

#include "core/ir/prefetch.h"
#include "core/ops/assertion.h"

namespace spanlight {
namespace {

bool has_same_types(const Node& left, const Node& right) {
  return std::equal(left.results.begin(), left.results.end(), right.results.begin(), right.results.end(),
                    [](const Result& a, const Result& b) { return a.type == b.type; });
}

bool is_unchanged(const Graph& before, const Graph& after) {
  return before.nodes() == after.nodes() && before.outputs() == after.outputs() && after.groups().empty();
}

void record_dead(const Node& node, PassContext& context) {
  for (const SpanId span : node.spans) context.removals.push_back({span, Removal::Cause::Dead});
  for (const auto& region : node.regions) {
    for (const NodePtr& inner : region->nodes()) record_dead(*inner, context);
  }
}

/// `graph` is a Graph or a Builder.
template <typename Nodes>
std::vector<bool> live_nodes(const Nodes& graph, const std::vector<Value>& outputs,
                             const std::function<bool(const Node&)>& is_root) {
  const std::vector<NodePtr>& nodes = graph.nodes();
  std::vector<bool> live(nodes.size());
  for (const Value output : outputs) live[graph.position(output.node)] = true;
  for (size_t position = nodes.size(); position-- > 0;) {
    prefetch_before(nodes, position);
    const Node& node = *nodes[position];
    const bool is_live = live[position] || node.is("input") || holds_assertion(node) || is_root(node);
    if (!is_live) continue;
    live[position] = true;
    for (const Value input : node.inputs) live[graph.position(input.node)] = true;
  }
  return live;
}

Graph only_live(const std::vector<NodePtr>& nodes, std::vector<Value> outputs, const std::vector<bool>& live,
                PassContext& context) {
  Graph result;
  for (size_t position = 0; position < nodes.size(); ++position) {
    prefetch_after(nodes, position);
    if (live[position]) {
      result.add(nodes[position]);
    } else {
      record_dead(*nodes[position], context);
    }
  }
  result.set_outputs(std::move(outputs));
  return result;
}

/// By position, whether a node is read or is an output.
std::vector<bool> used_nodes(const Graph& graph) {
  std::vector<bool> used(graph.nodes().size());
  for (const Value output : graph.outputs()) used[graph.position(output.node)] = true;
  for (const NodePtr& node : graph.nodes()) {
    for (const Value input : node->inputs) used[graph.position(input.node)] = true;
  }
  return used;
}

Graph without_groups(Graph graph) {
  graph.set_groups({});
  return graph;
}

}  // namespace

GraphEditor::GraphEditor(const Graph& graph, PassContext& context, std::function<Graph(const Graph&)> pass)
    : graph_(&graph), context_(&context), pass_(std::move(pass)), builder_(context.ids) {}

void GraphEditor::redirect(Value old, Value replacement) {
  redirected_.add(old.node, 0);
  redirects_[old] = replacement;
}

const Value* GraphEditor::replacement_of(Value old) const {
  const auto found = redirected_.contains(old.node) ? redirects_.find(old) : redirects_.end();
  return found == redirects_.end() ? nullptr : &found->second;
}

std::vector<Value> GraphEditor::current(std::vector<Value> values) const {
  for (Value& value : values) {
    if (const Value* replacement = replacement_of(value)) value = *replacement;
  }
  return values;
}

NodePtr GraphEditor::updated(const NodePtr& node) {
  if (graph_->contains(node->id)) prefetch_after(graph_->nodes(), graph_->position(node->id));
  const auto is_redirected = [&](Value input) { return replacement_of(input) != nullptr; };
  if (node->regions.empty() && (redirects_.empty() || std::ranges::none_of(node->inputs, is_redirected)))
    return node;
  std::vector<Value> inputs = current(node->inputs);
  auto regions = node->regions;
  for (auto& region : regions) {
    Graph edited = pass_(*region);
    if (!is_unchanged(*region, edited)) region = std::make_shared<Graph>(std::move(edited));
  }
  if (inputs == node->inputs && regions == node->regions) return node;
  auto copy = std::make_shared<Node>(*node);
  copy->inputs = std::move(inputs);
  copy->regions = std::move(regions);
  return copy;
}

const Node& GraphEditor::keep(const NodePtr& node, Node edited) {
  const bool same = edited.inputs == node->inputs && edited.regions == node->regions &&
                    edited.device == node->device && edited.backend == node->backend &&
                    edited.offload == node->offload && edited.reason == node->reason &&
                    edited.precision == node->precision && has_same_types(edited, *node);
  return builder_.keep(same ? node : std::make_shared<Node>(std::move(edited)));
}

Graph GraphEditor::finish(std::vector<Value> outputs) {
  if (builder_.nodes() == graph_->nodes() && outputs == graph_->outputs()) return without_groups(*graph_);
  // What was dead before is left for dead_code, so that each stage shows its own pass's work alone.
  std::vector<bool> was_used;
  const auto was_dead = [&](const Node& node) {
    if (!graph_->contains(node.id)) return false;
    if (was_used.empty()) was_used = used_nodes(*graph_);
    return !was_used[graph_->position(node.id)];
  };
  const std::vector<bool> live = live_nodes(builder_, outputs, was_dead);
  return only_live(builder_.nodes(), std::move(outputs), live, *context_);
}

Graph with_regions_edited(const Graph& graph, PassContext& context, std::function<Graph(const Graph&)> pass) {
  if (std::ranges::all_of(graph.nodes(), [](const NodePtr& node) { return node->regions.empty(); }))
    return without_groups(graph);
  GraphEditor editor(graph, context, std::move(pass));
  for (const NodePtr& node : graph.nodes()) editor.builder().keep(editor.updated(node));
  return editor.finish();
}

Graph sweep(Graph graph, PassContext& context, const std::function<bool(const Node&)>& is_root) {
  const std::vector<bool> live = live_nodes(graph, graph.outputs(), is_root);
  if (std::ranges::count(live, false) == 0) return without_groups(std::move(graph));
  return only_live(graph.nodes(), graph.outputs(), live, context);
}

Stamp stamp_of(const Node& node) { return {node.spans, node.device, node.reason, node.precision}; }

}  // namespace spanlight
