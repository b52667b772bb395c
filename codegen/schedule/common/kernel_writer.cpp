#include "codegen/schedule/common/kernel_writer.h"

#include <algorithm>
#include <limits>

#include <unordered_set>
#include "codegen/loops/operations.h"
#include "codegen/schedule/common/formula_lowering.h"
#include "codegen/schedule/common/movement.h"
#include "codegen/schedule/common/storage.h"
#include "core/ops/kernel_kind.h"
#include "core/ops/op.h"

namespace spanlight::codegen {
namespace {

/// The buffer of a check. All copies of it in unrolled code share one.
size_t record_of(ProgramBuilder& builder, IndexCheck check) {
  for (const IndexCheck& known : builder.program().checks) {
    if (known.position == check.position && known.axis == check.axis) return known.buffer;
  }
  check.buffer = builder.add_buffer(
      {cat("fault", builder.program().checks.size()), AddressSpace::Temporary, DType::Int64, 2});
  builder.add_check(check);
  return check.buffer;
}

}  // namespace

std::vector<const Node*> anchors_of(const Graph& body) {
  std::vector<const Node*> anchors;
  for (const NodePtr& node : body.nodes()) {
    if (is_anchor(*node)) anchors.push_back(node.get());
  }
  return anchors;
}

bool depends_on(const Graph& body, Value value, const Node& source) {
  std::unordered_set<NodeId> dependent{source.id};
  for (const NodePtr& node : body.nodes()) {
    if (std::ranges::any_of(node->inputs, [&](Value input) { return dependent.contains(input.node); }))
      dependent.insert(node->id);
  }
  return dependent.contains(value.node);
}

Point broadcast_source(const Point& point, const Shape& shape) {
  Point source{{point.at.end() - std::ssize(shape), point.at.end()}, point.mask};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) source.at[axis] = 0;
  }
  return source;
}

KernelWriter::KernelWriter(const KernelSource& source, DType widest_float)
    : body_(&source.body),
      widest_float_(widest_float),
      builder_(source.name, source.plan.choices),
      destination_(body_->outputs().front()) {
  const auto add = [&](Value value, std::string name, AddressSpace space) {
    places_[value] = {builder_.add_buffer(buffer_for(std::move(name), space, type(value))), type(value)};
  };
  for (const NodeId input : body_->inputs()) add({input}, cat("in", places_.size()), AddressSpace::Input);
  add(destination_, "out", AddressSpace::Output);
}

void KernelWriter::hold(Value value, const TensorType& part,
                        std::function<Coordinates(const Coordinates&)> within, AddressSpace space) {
  const Buffer buffer = buffer_for(cat("held", places_.size()), space, part);
  places_[value] = {builder_.add_buffer(buffer), part, std::move(within)};
}

void KernelWriter::hold_whole(Value value) {
  const Buffer buffer = buffer_for(cat("held", places_.size()), AddressSpace::Temporary, type(value));
  places_[value] = {builder_.add_buffer(buffer), type(value)};
}

const KernelWriter::Place& KernelWriter::place_of(Value value) const {
  const auto found = places_.find(value);
  require(found != places_.end(), "The kernel ", builder_.program().name, " needs its ",
          body_->producer(value).op_name(), " operand in memory");
  return found->second;
}

Expr KernelWriter::address(Value value) { return builder_.address(place_of(value).buffer); }

Index KernelWriter::offset(Value value, const Coordinates& at) const {
  const Place& place = place_of(value);
  return offset_of(place.type, place.within ? place.within(at) : at);
}

Expr KernelWriter::element(Value value, const Point& point) {
  const Node& node = body_->producer(value);
  if (node.type().elements() == 0 || point.mask.never()) return constant_of(builder_, 0, node.type().dtype);
  std::vector<Known>& known = known_[node.id];
  for (const Known& entry : known) {
    if (entry.point.mask.id() == point.mask.id() && builder_.sees(entry.value) &&
        entry.point.at == point.at) {
      return entry.value;
    }
  }
  const Expr result = compute(node, point);
  known.push_back({point, result});
  return result;
}

Expr KernelWriter::compute(const Node& node, const Point& point) {
  const DType dtype = node.type().dtype;
  if (const Attribute* number = node.uniform_value()) return constant_of(builder_, *number, dtype);
  const OpClass kind = node.op->op_class;
  if (is_in_memory(node.value()) || (kind != OpClass::Elementwise && kind != OpClass::Movement))
    return widen(load(address(node.value()), offset(node.value(), point.at), point.mask), dtype);
  if (kind == OpClass::Movement) return moved_element(*this, node, point);
  FormulaLowering lower(builder_, [&](const Formula::Term& leaf) {
    const Value operand = node.inputs[leaf.index];
    return element(operand, broadcast_source(point, type(operand).shape));
  });
  return round_to(lower(formula_of(*body_, node)), dtype);
}

Index KernelWriter::checked(const Node& node, int64_t axis, Expr index, Expr mask) {
  const int64_t size = type(node.inputs[0]).shape[axis];
  const Expr end = builder_.integer(size);
  const Expr wrapped =
      node.attributes["wrap"].flag() ? select(index < index.like(0), index + end, index) : index;
  const Expr is_valid = (wrapped.like(0) <= wrapped) & (wrapped < end);
  const Expr is_faulty = mask & !is_valid;
  builder_.branch(any(is_faulty), [&] {
    const size_t buffer = record_of(builder_, {0, body_->position(node.id), axis, size});
    const Expr culprits = select(is_faulty, index, builder_.integer(std::numeric_limits<int64_t>::min()));
    store(builder_.address(buffer), 0, builder_.integer(1));
    store(builder_.address(buffer), 1, combine_lanes(Primitive::Max, culprits));
  });
  return as_index(select(is_valid, wrapped, index.like(0)), {0, std::max<int64_t>(size - 1, 0)});
}

Point KernelWriter::indexed(const Node& node, size_t first_index, const Point& point) {
  const int64_t axis = node.attributes["axis"].integer();
  const auto count = static_cast<int64_t>(node.inputs.size() - first_index);
  const auto trailing = point.at.end() - (type(node.inputs[0]).rank() - axis - count);
  const Point among_indices{{point.at.begin() + axis, trailing}, point.mask};
  Point result{{point.at.begin(), point.at.begin() + axis}, point.mask};
  for (int64_t number = 0; number < count; ++number) {
    const Value indices = node.inputs[first_index + number];
    const Expr index = element(indices, broadcast_source(among_indices, type(indices).shape));
    result.at.push_back(checked(node, axis + number, index, point.mask));
  }
  result.at.insert(result.at.end(), trailing, point.at.end());
  return result;
}

Expr KernelWriter::load_output(const Point& point) {
  return widen(load(address(destination_), offset(destination_, point.at), point.mask), output_type().dtype);
}

void KernelWriter::store_output(const Point& point, Expr value) {
  store(address(destination_), offset(destination_, point.at), narrow(value, output_type().dtype),
        point.mask);
}

Expr KernelWriter::element_after(const Node& anchor, const Point& point, Expr value, Value later) {
  const Point own = broadcast_source(point, anchor.type().shape);
  known_[anchor.id].push_back({own, round_to(value, anchor.type().dtype)});
  const Expr result = element(later, own);
  known_.clear();
  return result;
}

void KernelWriter::finish_element(const Node& anchor, const Point& point, Expr value) {
  store_output(point, element_after(anchor, point, value, destination_));
}

}  // namespace spanlight::codegen
