#include "codegen/schedule/common/movement.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <span>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/storage.h"

namespace spanlight::codegen {
namespace {

/// An index with more atoms is computed as it stands, since each further reshape would multiply them.
constexpr int64_t kLargestIndex = 48;

/// Gives an element for the lanes of a mask.
using Alternative = std::function<Expr(Expr mask)>;

/// Branches where all lanes agree, and otherwise computes both alternatives under masks.
Expr choose(KernelWriter& writer, const Node& node, const Point& point, Expr condition,
            const Alternative& yes, const Alternative& no) {
  if (condition.is_constant()) return (condition.always() ? yes : no)(point.mask);
  if (condition.lanes() > 1) {
    const Expr first = yes(point.mask & condition);
    return select(condition, first, no(point.mask & !condition));
  }
  ProgramBuilder& builder = writer.builder();
  int64_t lanes = 1;
  for (const Index& coordinate : point.at)
    lanes = std::max(lanes, builder.value(coordinate.varying_part()).lanes());
  const Variable result(constant_of(builder, 0, node.type().dtype), lanes);
  builder.branch(condition, [&] { result.set(yes(point.mask)); }, [&] { result.set(no(point.mask)); });
  return result.get();
}

Expr arange(KernelWriter& writer, const Node& node, const Point& point) {
  const Attribute& start = node.attributes["start"];
  const Attribute& step = node.attributes["step"];
  const DType dtype = node.type().dtype;
  const bool is_real =
      is_float(dtype) || start.get_if<double>() != nullptr || step.get_if<double>() != nullptr;
  const DType wide = is_real ? writer.widest_float() : DType::Int64;
  ProgramBuilder& builder = writer.builder();
  const Expr distance = cast(builder.value(point.at[0]), wide) * constant_of(builder, step, wide);
  return round_to(cast(constant_of(builder, start, wide) + distance, compute_type(dtype)), dtype);
}

Coordinates reshaped(KernelWriter& writer, const Node& node, const Coordinates& at) {
  Index position = flatten(at, node.type().shape);
  if (position.size() > kLargestIndex)
    position = as_index(writer.builder().value(position), position.range());
  return unflatten(position, writer.type(node.inputs[0]).shape);
}

Coordinates transposed(const Node& node, const Coordinates& at) {
  const Axes order = node.attributes["order"].integers();
  Coordinates source(at.size());
  for (size_t axis = 0; axis < at.size(); ++axis) source[order[axis]] = at[axis];
  return source;
}

Coordinates sliced(const Node& node, Coordinates at) {
  const auto start = node.attributes["start"].integers();
  const auto step = node.attributes["step"].integers();
  for (size_t axis = 0; axis < at.size(); ++axis) {
    at[axis] = node.type().shape[axis] == 1 ? start[axis] : (at[axis] * step[axis]) + start[axis];
  }
  return at;
}

/// The element of `part` where the result has it at `start` and `step`, and elsewhere that of `around`.
Expr embedded(KernelWriter& writer, const Node& node, const Point& point, Value part,
              const std::vector<int64_t>& start, const std::vector<int64_t>& step,
              const Alternative& around) {
  ProgramBuilder& builder = writer.builder();
  const Shape& shape = writer.type(part).shape;
  if (element_count(shape) == 0) return around(point.mask);
  Coordinates at = point.at;
  Expr is_inside = builder.truth(true);
  for (size_t axis = 0; axis < at.size(); ++axis) {
    if (shape[axis] == node.type().shape[axis] && step[axis] == 1) continue;
    const int64_t spacing = shape[axis] == 1 ? 1 : std::abs(step[axis]);
    const Index distance = (at[axis] - start[axis]) * (step[axis] < 0 ? -1 : 1);
    at[axis] = distance / spacing;
    is_inside = is_inside & builder.inside(at[axis], shape[axis]);
    is_inside = is_inside & builder.less(distance % spacing, 1);
  }
  return choose(
      writer, node, point, is_inside, [&](Expr mask) { return writer.element(part, {at, mask}); }, around);
}

Expr padded(KernelWriter& writer, const Node& node, const Point& point) {
  const std::vector<int64_t> step(point.at.size(), 1);
  return embedded(writer, node, point, node.inputs[0], node.attributes["before"].integers(), step, [&](Expr) {
    return constant_of(writer.builder(), node.attributes["value"], node.type().dtype);
  });
}

Expr updated(KernelWriter& writer, const Node& node, const Point& point) {
  return embedded(writer, node, point, node.inputs[1], node.attributes["start"].integers(),
                  node.attributes["step"].integers(),
                  [&](Expr mask) { return writer.element(node.inputs[0], {point.at, mask}); });
}

/// Finds the part by bisection. The point counts from the first of `parts`.
Expr concatenated(KernelWriter& writer, const Node& node, std::span<const Value> parts, const Point& point) {
  if (parts.size() == 1) return writer.element(parts[0], point);
  const int64_t axis = node.attributes["axis"].integer();
  const auto front = parts.first(parts.size() / 2);
  int64_t length = 0;
  for (const Value part : front) length += writer.type(part).shape[axis];
  Coordinates behind = point.at;
  behind[axis] += -length;
  return choose(
      writer, node, point, writer.builder().less(point.at[axis], length),
      [&](Expr mask) { return concatenated(writer, node, front, {point.at, mask}); },
      [&](Expr mask) { return concatenated(writer, node, parts.subspan(front.size()), {behind, mask}); });
}

}  // namespace

Expr moved_element(KernelWriter& writer, const Node& node, const Point& point) {
  if (node.is("arange")) return arange(writer, node, point);
  if (node.is("pad")) return padded(writer, node, point);
  if (node.is("update_slice")) return updated(writer, node, point);
  if (node.is("concat")) return concatenated(writer, node, node.inputs, point);
  const Value operand = node.inputs.at(0);
  if (node.is("gather")) return writer.element(operand, writer.indexed(node, 1, point));
  if (node.is("broadcast"))
    return writer.element(operand, broadcast_source(point, writer.type(operand).shape));
  if (node.is("reshape")) return writer.element(operand, {reshaped(writer, node, point.at), point.mask});
  if (node.is("transpose")) return writer.element(operand, {transposed(node, point.at), point.mask});
  require(node.is("slice"), "There is no code for the movement op ", node.op_name());
  return writer.element(operand, {sliced(node, point.at), point.mask});
}

}  // namespace spanlight::codegen
