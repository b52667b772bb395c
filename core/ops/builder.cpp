#include "core/ops/builder.h"

#include <algorithm>
#include <utility>

#include "core/ir/tensor.h"
#include "core/ops/op.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

/// One spelling for each number of a dtype, so that equal literals compare equal.
Attribute as_element(const Attribute& value, DType dtype) {
  if (dtype == DType::Bool) return value.number() != 0;
  if (is_float(dtype)) return value.number();
  return value.get_if<double>() ? static_cast<int64_t>(value.number()) : value.integer();
}

}  // namespace

NodeIds::NodeIds(const Graph& graph) {
  for (const Node* node : graph.all_nodes()) next_ = std::max(next_, node->id.value + 1);
}

void merge_spans(std::vector<SpanId>& spans, const std::vector<SpanId>& more) {
  for (const SpanId span : more) {
    if (std::find(spans.begin(), spans.end(), span) == spans.end()) spans.push_back(span);
  }
}

std::vector<SpanId> spans_of(const Graph& graph, const Group& kernel) {
  std::vector<SpanId> spans = graph[kernel.plan.anchor].spans;
  for (const NodeId id : kernel.nodes) merge_spans(spans, graph[id].spans);
  return spans;
}

Value Builder::op(OpName name, std::vector<Value> inputs, Attributes attributes) {
  const OpDefinition& definition = find_op(name);
  std::vector<TensorType> operands;
  operands.reserve(inputs.size());
  for (const Value input : inputs) operands.push_back(type(input));
  Node node{.inputs = std::move(inputs), .attributes = std::move(attributes)};
  node.results = {{.type = result_type(definition, {operands, node.attributes})}};
  return add(name, std::move(node)).value();
}

const Node& Builder::add(OpName name, Node node) {
  require(!stamp_.spans.empty(), "A ", name, " node has no origin");
  node.id = ids_->next();
  node.op = &find_op(name);
  node.spans = stamp_.spans;
  node.device = stamp_.device;
  node.precision = stamp_.precision;
  if (node.reason.empty()) node.reason = stamp_.reason;
  auto made = std::make_shared<Node>(std::move(node));
  keep(made);
  own_.back() = made.get();
  return *made;
}

const Node& Builder::keep(NodePtr node) {
  positions_.add(node->id, nodes_.size());
  own_.push_back(nullptr);
  return *nodes_.emplace_back(std::move(node));
}

Value Builder::input(std::string name, TensorType type) {
  return add("input", {.attributes = {{"name", std::move(name)}}, .results = {{.type = std::move(type)}}})
      .value();
}

Value Builder::weight(std::string name, std::shared_ptr<const StoredTensor> weight) {
  Node node{.attributes = {{"name", std::move(name)}}, .results = {{.type = weight->type}}};
  node.weight = std::move(weight);
  return add("constant", std::move(node)).value();
}

Value Builder::literal(const Attribute& value, DType dtype) {
  require(is_native(dtype), "A literal cannot be ", dtype);
  return add("constant",
             {.attributes = {{"value", as_element(value, dtype)}}, .results = {{.type = {dtype, {}, {}}}}})
      .value();
}

Value Builder::fill(const Attribute& value, TensorType type) {
  return op("fill", {},
            {{"value", as_element(value, type.dtype)}, {"shape", type.shape}, {"dtype", type.dtype}});
}

Value Builder::cast(Value value, DType dtype) {
  return this->dtype(value) == dtype ? value : op("cast", {value}, {{"dtype", dtype}});
}

Value Builder::reshape(Value value, const Shape& shape) {
  return this->shape(value) == shape ? value : op("reshape", {value}, {{"shape", shape}});
}

Value Builder::transpose(Value value, const Axes& order) {
  return order == type(value).plain().order() ? value : op("transpose", {value}, {{"order", order}});
}

Value Builder::broadcast(Value value, const Shape& shape) {
  return this->shape(value) == shape ? value : op("broadcast", {value}, {{"shape", shape}});
}

Value Builder::slice(Value value, int64_t axis, int64_t start, int64_t length, int64_t step) {
  Shape part = shape(value);
  require(0 <= axis && axis < std::ssize(part), "slice: axis ", axis, " is outside ", part);
  if (start == 0 && step == 1 && length == part[axis]) return value;
  std::vector<int64_t> starts(part.size(), 0);
  std::vector<int64_t> steps(part.size(), 1);
  starts[axis] = start;
  steps[axis] = step;
  part[axis] = length;
  return op("slice", {value}, {{"start", starts}, {"step", steps}, {"shape", part}});
}

void Builder::describe(Value value, std::string equals, std::vector<std::string> labels) {
  Result& result = edit(value.node).results.at(value.index);
  result.equals = std::move(equals);
  result.labels = std::move(labels);
}

void Builder::add_spans(NodeId node, const std::vector<SpanId>& spans) {
  merge_spans(edit(node).spans, spans);
}

void Builder::truncate(size_t size) {
  while (nodes_.size() > size) {
    positions_.remove(nodes_.back()->id);
    own_.pop_back();
    nodes_.pop_back();
  }
}

void Builder::restamp(size_t size, const Stamp& stamp) {
  for (size_t position = size; position < nodes_.size(); ++position) {
    Node& node = edit(nodes_[position]->id);
    node.spans = stamp.spans;
    node.device = node.is("constant") ? VirtualDevice{} : stamp.device;
    node.reason = stamp.reason;
  }
}

Graph Builder::finish(std::vector<Value> outputs) const {
  Graph graph;
  for (const NodePtr& node : nodes_) graph.add(node);
  graph.set_outputs(std::move(outputs));
  return graph;
}

Node& Builder::edit(NodeId id) {
  const size_t position = positions_.at(id);
  if (own_[position] == nullptr) {
    auto copy = std::make_shared<Node>(*nodes_[position]);
    own_[position] = copy.get();
    replaced_.push_back(std::exchange(nodes_[position], std::move(copy)));
  }
  return *own_[position];
}

}  // namespace spanlight
