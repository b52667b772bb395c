// The IR: immutable nodes in the order of their dependencies.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/ir/attribute.h"
#include "core/ir/kernel_plan.h"
#include "core/ir/node_positions.h"
#include "core/ir/origins.h"
#include "core/ir/precision.h"
#include "core/ir/tensor_type.h"
#include "core/ir/virtual_device.h"

namespace spanlight {

class Graph;
struct OpDefinition;
struct StoredTensor;

/// One result of one node.
struct Value {
  NodeId node;
  uint32_t index = 0;
  friend auto operator<=>(Value, Value) = default;
};

struct Result {
  TensorType type;
  /// The name of the source graph's value that this one equals, if any.
  std::string equals;
  /// For each axis the symbol it was bound from (`input_ids[1]`) or nothing; empty where none has one.
  std::vector<std::string> labels;
};

/// How a backend other than the native one took a node.
struct Offload {
  /// `dnnl.conv2d_bias_relu`
  std::string pattern;
  /// The nodes of one match of the pattern share this number, and run as one kernel.
  uint32_t match = 0;
  /// Neighbouring matches share this number. No path leaves a region and comes back to it.
  uint32_t region = 0;
  friend bool operator==(const Offload&, const Offload&) = default;
};

struct Node {
  NodeId id;
  const OpDefinition* op = nullptr;
  std::vector<Value> inputs;
  Attributes attributes;
  std::vector<Result> results;
  /// Never empty, and without repeats. The first is the node's home.
  std::vector<SpanId> spans;
  VirtualDevice device;
  Backend backend = kNative;
  /// Why it has this device, backend and precision.
  std::string reason;
  /// The bodies of `if` and `while`. A region reads nothing but its own `input` nodes.
  std::vector<std::shared_ptr<const Graph>> regions;

  // A `constant` is a literal (its `value` attribute), a weight or a folded subgraph. The last two stay in
  // the worker.
  std::shared_ptr<const StoredTensor> weight;
  std::shared_ptr<const Graph> definition;

  std::optional<Offload> offload;
  /// The rule's, where that made or changed the node, so that it no longer rounds as PyTorch does. What the
  /// node really computes in follows from its types; see `precision_of`.
  Precision precision = Precision::Saved;

  bool is(OpName op_name) const;
  std::string_view op_name() const;
  /// The op's name, or an opaque node's target: `aten::nonzero`.
  std::string label() const;
  Value value(uint32_t index = 0) const { return {id, index}; }
  const TensorType& type() const { return results.at(0).type; }
  SpanId home() const { return spans.front(); }
  /// The number that every element of a literal or a `fill` holds; null for other nodes.
  const Attribute* uniform_value() const;
};

using NodePtr = std::shared_ptr<const Node>;

/// Nodes that run as one kernel.
struct Group {
  /// Unique in a model: `conv2d_add_relu_7`.
  std::string name;
  /// In the graph's order. Only the last one's results are read from outside.
  std::vector<NodeId> nodes;
  /// Why the kernel ends where it does.
  std::string reason;
  KernelPlan plan;
};

class Graph {
 public:
  /// Appends a node whose producers are all present.
  const Node& add(NodePtr node);
  void set_outputs(std::vector<Value> outputs) { outputs_ = std::move(outputs); }
  void set_groups(std::vector<Group> groups) { groups_ = std::move(groups); }

  /// Producers come first. The nodes of regions are not listed.
  const std::vector<NodePtr>& nodes() const { return nodes_; }
  /// The `input` nodes, in the order that values are passed.
  const std::vector<NodeId>& inputs() const { return inputs_; }
  const std::vector<Value>& outputs() const { return outputs_; }
  /// Empty before fusion. After it, a node outside every group is an input, a constant, a view of its
  /// operand's memory, or control flow.
  const std::vector<Group>& groups() const { return groups_; }
  std::unordered_map<NodeId, const Group*> groups_by_node() const;

  bool contains(NodeId id) const { return positions_.contains(id); }
  /// Index in `nodes()`.
  size_t position(NodeId id) const { return positions_.at(id); }
  const Node& operator[](NodeId id) const { return *nodes_[position(id)]; }
  const Node& producer(Value value) const { return (*this)[value.node]; }
  const TensorType& type(Value value) const { return producer(value).results.at(value.index).type; }
  std::vector<TensorType> types(const std::vector<Value>& values) const;

  /// Every node, each one's regions just before it.
  std::vector<const Node*> all_nodes() const;

 private:
  std::vector<NodePtr> nodes_;
  std::vector<NodeId> inputs_;
  std::vector<Value> outputs_;
  std::vector<Group> groups_;
  NodePositions positions_;
};

/// Who reads each node of a graph.
class Uses {
 public:
  explicit Uses(const Graph& graph);

  /// Without repeats, in the graph's order.
  const std::vector<NodeId>& readers(NodeId id) const { return readers_[graph_->position(id)]; }
  bool is_output(NodeId id) const { return is_output_[graph_->position(id)]; }
  /// Whether exactly one node reads it and it is no output.
  bool is_private(NodeId id) const { return readers(id).size() == 1 && !is_output(id); }

 private:
  const Graph* graph_;
  std::vector<std::vector<NodeId>> readers_;
  std::vector<bool> is_output_;
};

}  // namespace spanlight

template <>
struct std::hash<spanlight::Value> {
  size_t operator()(spanlight::Value value) const noexcept {
    return (static_cast<size_t>(value.node.value) << 8U) + value.index;
  }
};
