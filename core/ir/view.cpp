#include "core/ir/view.h"

#include <algorithm>

namespace spanlight {
namespace {

Layout transposed_layout(const TensorType& operand, const Axes& transposition) {
  Axes order = operand.order();
  for (int64_t& axis : order)
    axis = std::find(transposition.begin(), transposition.end(), axis) - transposition.begin();
  return Layout::permuted(std::move(order));
}

/// Walks both shapes from the inside out. A new axis may span several old ones only where they follow each
/// other in memory.
std::optional<Layout> reshaped_layout(const TensorType& operand, const Shape& shape) {
  if (operand.elements() == 0 || same_arrangement(operand, operand.plain())) return Layout{};
  const std::vector<int64_t> old_strides = operand.strides();
  std::vector<int64_t> strides(shape.size());
  int64_t old_axis = operand.rank();
  int64_t stride = 1;
  int64_t left_over = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    while (left_over % shape[axis] != 0) {
      if (operand.shape[--old_axis] == 1) continue;
      if (left_over == 1) stride = old_strides[old_axis];
      if (old_strides[old_axis] != stride * left_over) return {};
      left_over *= operand.shape[old_axis];
    }
    strides[axis] = stride;
    stride *= shape[axis];
    left_over /= shape[axis];
  }
  Axes order = TensorType{operand.dtype, shape, {}}.order();
  const auto depth = [&](int64_t axis) { return shape[axis] == 1 ? INT64_MAX : strides[axis]; };
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) { return depth(a) > depth(b); });
  return Layout::permuted(std::move(order));
}

}  // namespace

std::optional<Layout> view_layout(const Node& node, const TensorType& operand) {
  if (operand.layout.panel != 0) return {};
  if (node.is("transpose")) return transposed_layout(operand, node.attributes["order"].integers());
  if (node.is("reshape")) return reshaped_layout(operand, node.type().shape);
  return {};
}

bool is_view(const Graph& graph, const Node& node) {
  if (node.inputs.size() != 1) return false;
  const std::optional<Layout> layout = view_layout(node, graph.type(node.inputs[0]));
  return layout && same_arrangement(node.type(), {node.type().dtype, node.type().shape, *layout});
}

}  // namespace spanlight
