// Ops that make, rearrange or pick elements without arithmetic on them.
#include <algorithm>
#include <numeric>

#include "core/ops/families.h"
#include "core/ops/sorting.h"

namespace spanlight {
namespace {

constexpr size_t kAnyNumber = SIZE_MAX;

const TensorType& only_operand(const Signature& use) {
  require_operands(use, 1, 1);
  return use.operands[0];
}

TensorType fill_type(const Signature& use) {
  require_operands(use, 0, 0);
  require(use.attributes["value"].is_number(), "its value is not a number");
  return {use.attributes["dtype"].dtype(), use.attributes["shape"].integers(), {}};
}

TensorType arange_type(const Signature& use) {
  require_operands(use, 0, 0);
  require(use.attributes["start"].is_number() && use.attributes["step"].is_number(), "it needs numbers");
  return {use.attributes["dtype"].dtype(), {use.attributes["length"].integer()}, {}};
}

TensorType reshape_type(const Signature& use) {
  const TensorType& x = only_operand(use);
  const Shape shape = use.attributes["shape"].integers();
  require(element_count(shape) == x.elements(), "it cannot make ", shape, " of ", x.shape);
  return {x.dtype, shape, {}};
}

TensorType transpose_type(const Signature& use) {
  const TensorType& x = only_operand(use);
  const Axes order = integers_of(use, "order", x.rank());
  const Axes identity = x.plain().order();
  require(std::is_permutation(order.begin(), order.end(), identity.begin()), order,
          " is not an order of axes");
  Shape shape;
  for (const int64_t axis : order) shape.push_back(x.shape[axis]);
  return {x.dtype, shape, {}};
}

TensorType broadcast_type(const Signature& use) {
  const TensorType& x = only_operand(use);
  const Shape shape = use.attributes["shape"].integers();
  require(broadcast_shapes(x.shape, shape) == shape, "it cannot make ", shape, " of ", x.shape);
  return {x.dtype, shape, {}};
}

/// Checks that `part` elements along each axis, at `start` and `step`, lie within `whole`.
void require_within(const Signature& use, const Shape& part, const Shape& whole) {
  const auto rank = std::ssize(whole);
  require(std::ssize(part) == rank, part, " and ", whole, " differ in rank");
  const auto start = integers_of(use, "start", rank);
  const auto step = integers_of(use, "step", rank);
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (part[axis] == 0) continue;
    const int64_t last = start[axis] + ((part[axis] - 1) * step[axis]);
    require(step[axis] != 0 && std::min(start[axis], last) >= 0 && std::max(start[axis], last) < whole[axis],
            "it reaches outside axis ", axis, " of ", whole);
  }
}

TensorType slice_type(const Signature& use) {
  const TensorType& x = only_operand(use);
  const Shape shape = use.attributes["shape"].integers();
  require_within(use, shape, x.shape);
  return {x.dtype, shape, {}};
}

TensorType update_slice_type(const Signature& use) {
  require_operands(use, 2, 2);
  require_within(use, use.operands[1].shape, use.operands[0].shape);
  return {common_dtype(use), use.operands[0].shape, {}};
}

TensorType pad_type(const Signature& use) {
  TensorType result = only_operand(use).plain();
  const auto before = integers_of(use, "before", result.rank());
  const auto after = integers_of(use, "after", result.rank());
  require(use.attributes["value"].is_number(), "its value is not a number");
  for (int64_t axis = 0; axis < result.rank(); ++axis) {
    require(before[axis] >= 0 && after[axis] >= 0, "its padding is negative");
    result.shape[axis] += before[axis] + after[axis];
  }
  return result;
}

TensorType concat_type(const Signature& use) {
  require_operands(use, 1, kAnyNumber);
  Shape across = use.operands[0].shape;
  const int64_t axis = axis_of(use, std::ssize(across));
  int64_t length = 0;
  for (const TensorType& operand : use.operands) {
    require(operand.rank() == std::ssize(across), "its operands differ in rank");
    across[axis] = operand.shape[axis];
    require(operand.shape == across, operand.shape, " does not fit ", use.operands[0].shape);
    length += operand.shape[axis];
  }
  across[axis] = length;
  return {common_dtype(use), across, {}};
}

/// The shape of x with the axes that the operands from `first` on index replaced by their common shape.
Shape indexed_shape(const Signature& use, size_t first) {
  require_operands(use, first + 1, kAnyNumber);
  const Shape& whole = use.operands[0].shape;
  const auto count = static_cast<int64_t>(use.operands.size() - first);
  const int64_t axis = axis_of(use, std::ssize(whole) - count + 1);
  require(common_dtype(use, first) == DType::Int64, "its indices are not int64");
  use.attributes["wrap"].flag();
  Shape shape;
  for (size_t index = first; index < use.operands.size(); ++index) {
    shape = broadcast_shapes(shape, use.operands[index].shape);
  }
  shape.insert(shape.begin(), whole.begin(), whole.begin() + axis);
  shape.insert(shape.end(), whole.begin() + axis + count, whole.end());
  return shape;
}

TensorType gather_type(const Signature& use) {
  Shape shape = indexed_shape(use, 1);
  return {use.operands[0].dtype, std::move(shape), {}};
}

TensorType scatter_type(const Signature& use) {
  const Shape shape = indexed_shape(use, 2);
  const TensorType& updates = use.operands[1];
  require(updates.dtype == use.operands[0].dtype, "its updates have another dtype");
  require(broadcast_shapes(updates.shape, shape) == shape, "its updates are ", updates.shape, ", not ",
          shape);
  const std::string& combine = use.attributes["combine"].text();
  require(
      combine == "replace" || combine == "add" || combine == "mul" || combine == "min" || combine == "max",
      "it cannot combine by '", combine, "'");
  return use.operands[0].plain();
}

TensorType argsort_type(const Signature& use) {
  const TensorType& x = only_operand(use);
  const int64_t axis = axis_of(use, x.rank());
  use.attributes["descending"].flag();
  const auto [start, count] = sorted_places(use.attributes, x.shape[axis]);
  require(start >= 0 && count >= 0 && count <= x.shape[axis] - start, "it reaches outside axis ", axis,
          " of ", x.shape);
  Shape shape = x.shape;
  shape[axis] = count;
  return {DType::Int64, shape, {}};
}

}  // namespace

std::vector<OpDefinition> movement_ops() {
  const auto op = [](std::string_view name, std::string_view summary,
                     TensorType (*type_rule)(const Signature&), OpClass op_class = OpClass::Movement) {
    return OpDefinition{.name = name, .op_class = op_class, .summary = summary, .type_rule = type_rule};
  };
  return {
      op("fill", "(value, shape, dtype)", fill_type),
      op("arange", "(start, step, length, dtype) start + i * step, computed in 64 bits.", arange_type),
      op("reshape", "(x, shape) The same elements in row-major order.", reshape_type),
      op("transpose", "(x, order) Axis i of the result is axis order[i] of x.", transpose_type),
      op("broadcast", "(x, shape)", broadcast_type),
      op("slice", "(x, start, step, shape) One number an axis in each; a step may be negative.", slice_type),
      op("update_slice", "(x, y, start, step) x with y in place of the slice of y's shape.",
         update_slice_type),
      op("pad", "(x, before, after, value) One number an axis in before and after.", pad_type),
      op("concat", "(parts..., axis)", concat_type),
      op("gather",
         "(x, indices..., axis, wrap) The indices broadcast together and pick along consecutive axes from "
         "`axis` "
         "on. With `wrap`, a negative one counts from the end. One out of range is an error.",
         gather_type),
      op("scatter",
         "(x, updates, indices..., axis, wrap, combine) x with the updates, broadcast, put in row-major "
         "order where "
         "gather would read. `combine` is replace, add, mul, min or max.",
         scatter_type, OpClass::Scatter),
      op("argsort",
         "(x, axis, descending, start?, length?) Stable, with NaN as the largest. It may give only `length` "
         "places of the order, from `start` on.",
         argsort_type, OpClass::Sort),
  };
}

}  // namespace spanlight
