// Copies a graph node by node, so that a pass can change some and share the rest.
#pragma once

#include <functional>

#include "core/passes/pass.h"

namespace spanlight {

/// For passes that decide something about every node. One that replaces patterns uses `rewrite`.
class GraphEditor {
 public:
  /// `pass` is applied to each region of the nodes that are copied.
  GraphEditor(const Graph& graph, PassContext& context, std::function<Graph(const Graph&)> pass);

  Builder& builder() { return builder_; }
  const Builder& builder() const { return builder_; }

  /// The node with current inputs and edited regions: the same pointer where those did not change.
  NodePtr updated(const NodePtr& node);
  /// Readers of `old` will read `replacement`.
  void redirect(Value old, Value replacement);
  /// What values of the old graph have become.
  std::vector<Value> current(std::vector<Value> values) const;
  /// Appends `edited`, which is a changed copy of `node`, or `node` itself where nothing differs.
  const Node& keep(const NodePtr& node, Node edited);

  /// Ends the graph, without the nodes that lost their last reader.
  Graph finish() { return finish(current(graph_->outputs())); }
  Graph finish(std::vector<Value> outputs);

 private:
  /// Null where it has none.
  const Value* replacement_of(Value old) const;

  const Graph* graph_;
  PassContext* context_;
  std::function<Graph(const Graph&)> pass_;
  Builder builder_;
  std::unordered_map<Value, Value> redirects_;
  /// The nodes that have a redirected value. Asking here first spares most lookups a miss of the cache.
  NodePositions redirected_;
};

/// The graph without its groups, and with `pass` applied to each of its regions.
Graph with_regions_edited(const Graph& graph, PassContext& context, std::function<Graph(const Graph&)> pass);

/// Keeps the inputs, the assertions, what `is_root` picks, and whatever these or the outputs depend on.
Graph sweep(Graph graph, PassContext& context, const std::function<bool(const Node&)>& is_root);

/// What a node that is made on behalf of `node` inherits.
Stamp stamp_of(const Node& node);

}  // namespace spanlight
