#include "importer/interpreter/control.h"

#include <algorithm>
#include <set>

namespace spanlight {

bool is_uninitialized(const Attribute& value) {
  const auto* object = value.get_if<Object>();
  return object && !object->handle && object->description == kUninitialized;
}

std::optional<ForeignValue> passed_type(const Heap& heap, const Attribute& value) {
  if (const HeapTensor* tensor = heap.find_tensor(value))
    return ForeignValue{tensor->type(), tensor->kind == TensorKind::Number};
  if (!value.is_number()) return std::nullopt;
  return ForeignValue{{aten::dtype_of_number(value), {}, {}}, true};
}

ForeignValue common_type(const ForeignValue& left, const ForeignValue& right) {
  if (left.type.dtype != right.type.dtype || left.type.rank() != right.type.rank() ||
      left.is_number != right.is_number) {
    give_up("a value is ", left.type, " or ", right.type, ", depending on the path that a run takes");
  }
  ForeignValue common = left;
  for (size_t axis = 0; axis < common.type.shape.size(); ++axis) {
    if (left.type.shape[axis] != right.type.shape[axis]) common.type.shape[axis] = kUnknownDim;
  }
  return common;
}

Value to_ir_value(Interpreter& interpreter, const Attribute& value, const TensorType& type) {
  if (interpreter.heap().find_tensor(value)) return interpreter.heap().read(value);
  Shape shape = type.shape;
  std::replace(shape.begin(), shape.end(), kUnknownDim, int64_t{0});
  return aten::fill(interpreter.builder(), value.is_number() ? value : 0, type.dtype, shape).value();
}

Value as_condition(Interpreter& interpreter, const Attribute& value) {
  const Value passed = to_ir_value(interpreter, value, {DType::Bool, {}, {}});
  return aten::Term(interpreter.builder(), passed).reshape({}).to(DType::Bool).value();
}

Attribute from_ir_value(Heap& heap, Value value, const ForeignValue& type, const HeapTensor* like) {
  const bool has_strides = like && like->geometry.shape == type.type.shape;
  return heap.add_tensor(value, type.is_number ? TensorKind::Number : TensorKind::Tensor,
                         has_strides ? std::optional(like->geometry) : std::nullopt);
}

void check_strides_agree(Interpreter& interpreter, const HeapTensor* first, const HeapTensor* second) {
  if (!first || !second || !interpreter.strides().are_probed()) return;
  if (first->geometry.shape == second->geometry.shape && !first->geometry.has_strides_of(second->geometry))
    give_up("a tensor's strides depend on the path that a run takes");
}

const Node& add_control_node(Interpreter& interpreter, const SourceNode& source, OpName op,
                             std::vector<Value> leading, std::vector<RegionBody> bodies,
                             const std::vector<ForeignValue>& results) {
  std::set<Value> needed;
  for (const RegionBody& body : bodies) {
    for (const auto& [outer, inner] : body.region.captures) needed.insert(outer);
  }
  const std::vector<Value> captured(needed.begin(), needed.end());
  Node node{.inputs = std::move(leading)};
  node.inputs.insert(node.inputs.end(), captured.begin(), captured.end());
  Regions& regions = interpreter.regions();
  for (RegionBody& body : bodies) {
    regions.reopen(std::move(body.region));
    node.regions.push_back(std::make_shared<const Graph>(regions.to_graph(body.outputs, captured)));
    regions.close();
  }
  for (const ForeignValue& result : results) node.results.push_back({.type = result.type});
  regions.stamp(source.span);
  return regions.builder().add(op, std::move(node));
}

}  // namespace spanlight
