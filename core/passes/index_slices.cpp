// Has a slice take its place from memory. A write of a small part becomes a scatter, which can be done in
// place. Reads that differ only in their place, as the turns of an unrolled loop do, become gathers, which
// share one kernel.
#include <map>
#include <set>

#include "core/ir/tensor.h"
#include "core/ops/op.h"
#include "core/passes/graph_editor.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// A smaller tensor is copied as soon as a further kernel is called.
constexpr int64_t kFewestElements = 4096;
/// A scatter has one thread, so it gains only where its part is this many times smaller than the whole.
constexpr int64_t kFewestParts = 8;
/// Fewer kernels are compiled in no time, and each knows its place.
constexpr size_t kFewestPlaces = 32;

/// The axes from the first that a part does not fill to the last. Empty where it fills all.
struct CutAxes {
  int64_t first = 0;
  int64_t end = 0;
};

CutAxes cut_axes(const Node& node, const Shape& whole, const Shape& part) {
  const std::vector<int64_t> step = node.attributes["step"].integers();
  const auto is_full = [&](int64_t axis) {
    return part[axis] == whole[axis] && (step[axis] == 1 || part[axis] == 1);
  };
  CutAxes axes{0, std::ssize(whole)};
  while (axes.first < axes.end && is_full(axes.first)) ++axes.first;
  while (axes.first < axes.end && is_full(axes.end - 1)) --axes.end;
  return axes;
}

/// `length` places along one axis, followed by `later_axes` of length 1.
Value places(Builder& builder, int64_t start, int64_t step, int64_t length, int64_t later_axes) {
  TensorType type{DType::Int64, Shape(1 + later_axes, 1), {}};
  type.shape[0] = length;
  const auto load = [=] {
    Tensor tensor = Tensor::allocate(type);
    for (int64_t index = 0; index < length; ++index) tensor.set_integer(index, start + (index * step));
    return tensor;
  };
  return builder.weight(
      "places", std::make_shared<StoredTensor>(cat("places ", start, ' ', step, ' ', type), type, load));
}

class SliceIndexer {
 public:
  SliceIndexer(const Graph& graph, PassContext& context)
      : graph_(&graph), editor_(graph, context, [&context](const Graph& region) {
          return SliceIndexer(region, context).run();
        }) {
    for (const NodePtr& node : graph.nodes()) {
      if (is_read_of_rows(*node)) starts_[form_of(*node)].insert(node->attributes["start"].integers());
    }
  }

  Graph run() {
    for (const NodePtr& node : graph_->nodes()) {
      if (is_small_write(*node)) {
        editor_.keep(node, indexed(node, "scatter", graph_->type(node->inputs[1]).shape));
      } else if (is_read_of_rows(*node) && starts_.at(form_of(*node)).size() >= kFewestPlaces) {
        editor_.keep(node, indexed(node, "gather", node->type().shape));
      } else {
        editor_.builder().keep(editor_.updated(node));
      }
    }
    return editor_.finish();
  }

 private:
  /// An input or a weight would have to be copied first, which one map does as well.
  bool is_small_write(const Node& node) const {
    if (!node.is("update_slice") || node.backend != kNative) return false;
    const Node& whole = graph_->producer(node.inputs[0]);
    const int64_t part = graph_->type(node.inputs[1]).elements();
    const int64_t elements = node.type().elements();
    return !whole.is("input") && !whole.is("constant") && part > 0 &&
           elements >= std::max(kFewestElements, part * kFewestParts);
  }

  /// Along the last axis, a gather would lose the vector loads.
  bool is_read_of_rows(const Node& node) const {
    if (!node.is("slice") || node.backend != kNative || node.type().elements() == 0) return false;
    const CutAxes axes = cut_axes(node, graph_->type(node.inputs[0]).shape, node.type().shape);
    return axes.end == axes.first + 1 && axes.end < node.type().rank();
  }

  std::pair<Shape, Shape> form_of(const Node& slice) const {
    return {graph_->type(slice.inputs[0]).shape, slice.type().shape};
  }

  Node indexed(const NodePtr& original, OpName op, const Shape& part) {
    Node node = *editor_.updated(original);
    const CutAxes axes = cut_axes(node, graph_->type(original->inputs[0]).shape, part);
    const std::vector<int64_t> start = node.attributes["start"].integers();
    const std::vector<int64_t> step = node.attributes["step"].integers();
    editor_.builder().stamp({.spans = node.spans});
    for (int64_t axis = axes.first; axis < axes.end; ++axis)
      node.inputs.push_back(
          places(editor_.builder(), start[axis], step[axis], part[axis], axes.end - axis - 1));
    node.op = &find_op(op);
    node.attributes = {{"axis", axes.first}, {"wrap", false}};
    if (node.is("scatter")) node.attributes.set("combine", "replace");
    return node;
  }

  const Graph* graph_;
  GraphEditor editor_;
  /// By the shapes of the whole and of the part.
  std::map<std::pair<Shape, Shape>, std::set<std::vector<int64_t>>> starts_;
};

}  // namespace

Graph index_slices(const Graph& graph, PassContext& context) { return SliceIndexer(graph, context).run(); }

}  // namespace spanlight
