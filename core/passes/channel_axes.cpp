#include "core/passes/channel_axes.h"

#include <algorithm>

#include "core/ops/op.h"

namespace spanlight {
namespace {

/// An axis survives a reshape that neither splits it nor joins it to another.
std::optional<int64_t> reshaped_axis(const Shape& before, int64_t axis, const Shape& after) {
  const int64_t leading = element_count({before.begin(), before.begin() + axis});
  for (int64_t place = 0; place < std::ssize(after); ++place) {
    if (after[place] == before[axis] && element_count({after.begin(), after.begin() + place}) == leading)
      return place;
  }
  return {};
}

/// Where an axis of an operand is in the node's result.
std::optional<int64_t> moved_axis(const Node& node, const TensorType& operand, int64_t axis) {
  if (node.is("reshape")) return reshaped_axis(operand.shape, axis, node.type().shape);
  if (node.is("transpose")) {
    const Axes order = node.attributes["order"].integers();
    return std::ranges::find(order, axis) - order.begin();
  }
  const int64_t added_axes = node.type().rank() - operand.rank();
  if (added_axes == 0) return axis;
  if (node.op->op_class == OpClass::Elementwise || node.is("broadcast")) return axis + added_axes;
  if (node.op->op_class != OpClass::Reduce || added_axes > 0) return {};
  const Axes reduced = node.attributes["axes"].integers();
  if (std::ranges::binary_search(reduced, axis)) return {};
  return axis - (std::ranges::lower_bound(reduced, axis) - reduced.begin());
}

}  // namespace

ChannelAxes::ChannelAxes(const Graph& graph) { add(graph); }

std::optional<int64_t> ChannelAxes::of(Value value) const {
  const auto found = axes_.find(value);
  return found != axes_.end() ? std::optional(found->second) : std::nullopt;
}

void ChannelAxes::add(const Graph& graph) {
  for (const NodePtr& node : graph.nodes()) {
    for (const auto& region : node->regions) add(*region);
    if (const std::optional<int64_t> axis = of_result(graph, *node)) axes_.emplace(node->value(), *axis);
  }
}

std::optional<int64_t> ChannelAxes::of_result(const Graph& graph, const Node& node) const {
  if (!node.op->type_rule) return {};
  if (node.is("conv2d")) return 1;
  if (node.is("matmul")) {
    const bool is_linear_layer = graph.producer(node.inputs[1]).is("constant");
    return is_linear_layer ? std::optional(node.type().rank() - 1) : std::nullopt;
  }
  for (const Value input : node.inputs) {
    if (const std::optional<int64_t> axis = of(input)) return moved_axis(node, graph.type(input), *axis);
  }
  return {};
}

}  // namespace spanlight
