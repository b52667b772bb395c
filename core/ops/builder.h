// Makes typed nodes that carry their origin. The importer and the rewriter both build through it.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight {

/// Hands out one model's node ids.
class NodeIds {
 public:
  NodeIds() = default;
  /// Continues after every id in `graph`.
  explicit NodeIds(const Graph& graph);
  NodeId next() { return NodeId{next_++}; }

 private:
  uint32_t next_ = 0;
};

/// What every node made at one place inherits.
struct Stamp {
  std::vector<SpanId> spans;
  VirtualDevice device;
  std::string reason;
  Precision precision = Precision::Saved;
};

/// Appends the spans that `spans` lacks.
void merge_spans(std::vector<SpanId>& spans, const std::vector<SpanId>& more);

/// The spans of all the nodes of a kernel, its anchor's first.
std::vector<SpanId> spans_of(const Graph& graph, const Group& kernel);

/// The ops, their operands and their attributes are described where they are defined, in core/ops.
/// Every method throws where an op's type rule refuses its operands.
class Builder {
 public:
  explicit Builder(NodeIds& ids) : ids_(&ids) {}

  /// Sets the origin of the nodes that follow.
  void stamp(Stamp stamp) { stamp_ = std::move(stamp); }
  const Stamp& stamp() const { return stamp_; }

  /// Any op with a type rule and one result.
  Value op(OpName name, std::vector<Value> inputs, Attributes attributes = {});
  /// Any node, for those whose results are declared (`opaque`, `if`, `while`). Fills in its id, op, spans,
  /// device and, unless it has one, its reason.
  const Node& add(OpName name, Node node);
  /// Appends a finished node as it is.
  const Node& keep(NodePtr node);

  Value input(std::string name, TensorType type);
  Value weight(std::string name, std::shared_ptr<const StoredTensor> weight);
  /// A 0-d constant that generated code holds as an immediate.
  Value literal(const Attribute& value, DType dtype);
  Value fill(const Attribute& value, TensorType type);

  // These return their operand where they would change nothing.
  Value cast(Value value, DType dtype);
  Value reshape(Value value, const Shape& shape);
  Value transpose(Value value, const Axes& order);
  Value broadcast(Value value, const Shape& shape);
  /// `length` elements along one axis.
  Value slice(Value value, int64_t axis, int64_t start, int64_t length, int64_t step = 1);

  /// Records which source value a result equals, and the labels of its axes.
  void describe(Value value, std::string equals, std::vector<std::string> labels = {});
  /// Adds spans to a node, for a source op that it stands for although it made no node itself.
  void add_spans(NodeId node, const std::vector<SpanId>& spans);

  bool contains(NodeId id) const { return positions_.contains(id); }
  /// Index in `nodes()`.
  size_t position(NodeId id) const { return positions_.at(id); }
  /// Nodes never move, so references to them and their types stay valid until `truncate` drops them.
  const Node& producer(Value value) const { return *nodes_[positions_.at(value.node)]; }
  const TensorType& type(Value value) const { return producer(value).results.at(value.index).type; }
  const Shape& shape(Value value) const { return type(value).shape; }
  DType dtype(Value value) const { return type(value).dtype; }

  size_t size() const { return nodes_.size(); }
  /// Drops the nodes made since `size()` returned `size`.
  void truncate(size_t size);
  /// Gives another origin to the nodes made since then.
  void restamp(size_t size, const Stamp& stamp);
  const std::vector<NodePtr>& nodes() const { return nodes_; }
  Graph finish(std::vector<Value> outputs) const;

 private:
  Node& edit(NodeId id);

  NodeIds* ids_;
  Stamp stamp_;
  std::vector<NodePtr> nodes_;
  NodePositions positions_;
  /// By position: the nodes that this builder made or copied, and so may still change. Null for the others.
  std::vector<Node*> own_;
  /// Shared nodes that were copied in order to change them. References to them stay valid.
  std::vector<NodePtr> replaced_;
};

}  // namespace spanlight
