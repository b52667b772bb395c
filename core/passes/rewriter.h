// Replaces patterns in a graph, and keeps their origins and devices without the rules' help.
#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/passes/graph_editor.h"
#include "core/passes/magnifiers.h"

namespace spanlight {

class Rewriter;

/// A value of the same type to use in place of a node's, or nothing.
using Replacement = std::optional<Value>;
/// What a rule builds in vain is dropped.
using Rule = Replacement (*)(Rewriter& rewriter, const Node& node);

/// Tries the rules in order on each node, producers first and regions too, until none applies. Throws
/// where that never happens.
Graph rewrite(const Graph& graph, PassContext& context, std::span<const Rule> rules);

/// What a rule sees. The nodes that it matches, and that its replacement no longer reads, are consumed: the
/// new nodes get all their spans, the costliest op's first.
class Rewriter {
 public:
  /// The producer of `value`, if it is that op and shares the root's device and backend.
  const Node* match(Value value, OpName op);
  /// The same, and only if nothing else reads it.
  const Node* match_private(Value value, OpName op);
  /// The number that every element of `value` holds, if it is a literal or a fill.
  std::optional<double> number(Value value) const;
  bool is_constant(Value value) const;
  /// Whether the root's result reaches an op of that kind, which would magnify any other rounding of it.
  bool reaches(Magnifier kind);

  const TensorType& type(Value value) const { return editor_.builder().type(value); }
  const Shape& shape(Value value) const { return type(value).shape; }
  Builder& build();

 private:
  friend Graph rewrite(const Graph& graph, PassContext& context, std::span<const Rule> rules);

  Rewriter(const Graph& graph, PassContext& context, std::span<const Rule> rules);
  Graph sweep_once();
  /// An output counts as one.
  size_t readers_of(NodeId id);
  bool apply(Rule rule, const Node& node);
  std::vector<const Node*> consumed(size_t first_new, Value replacement) const;

  const Graph* graph_;
  PassContext* context_;
  std::span<const Rule> rules_;
  GraphEditor editor_;
  /// Found when a rule first asks.
  std::optional<Magnifiers> magnifiers_;
  const Node* root_ = nullptr;
  /// Whether the builder has the root's stamp. Most roots never need it.
  bool is_stamped_ = false;
  std::vector<NodeId> matched_;
  /// The readers of the graph's nodes by position, counted when a rule first asks; and the counts that have
  /// changed since. A wrong count can cost a match or repeat some work, but never changes a result.
  std::vector<uint32_t> first_readers_;
  std::unordered_map<NodeId, size_t> changed_readers_;
  /// Null while this sweep has changed nothing.
  const OpDefinition* last_rewritten_ = nullptr;
};

}  // namespace spanlight
