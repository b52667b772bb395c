// Images are channels-last from the first convolution on, the second operand of a contraction is packed in
// panels, and every other op follows its operands. A `relayout` stands wherever a reader needs otherwise.
#include <algorithm>
#include <map>

#include "core/ir/view.h"
#include "core/lower/lowering.h"
#include "core/ops/gather_matmul.h"
#include "core/ops/op.h"
#include "core/ops/pairing.h"
#include "core/ops/precisions.h"
#include "core/ops/window.h"
#include "core/ops/winograd.h"
#include "core/passes/graph_editor.h"
#include "core/target/micro_kernels.h"

namespace spanlight {
namespace {

Layout channels_last() { return {.order = {0, 2, 3, 1}}; }
Layout filters_last() { return {.order = {2, 3, 1, 0}}; }

/// Pairs hold two rows of a panel at once, so theirs is narrow. Three vectors take fewer loads than two,
/// which is worth a little more padding. Few rows are shared out by panels, and so do better with more of
/// those.
int64_t paired_panel_width(int64_t lanes, int64_t rows, int64_t columns) {
  constexpr int64_t kFewRows = 64;
  const int64_t worth_of_three_in_percent = rows < kFewRows ? 100 : 102;
  const auto padded = [&](int64_t width) { return (columns + width - 1) / width * width; };
  return (padded(3 * lanes) * 100 <= padded(2 * lanes) * worth_of_three_in_percent ? 3 : 2) * lanes;
}

/// No panel may hold filters of two groups. Where none of whole vectors fits, the widest leaves some lanes
/// idle.
int64_t panel_within_group(int64_t filters, int64_t widest, int64_t lanes) {
  const int64_t step = filters % lanes == 0 ? lanes : 1;
  int64_t panel = widest;
  while (filters % panel != 0) panel -= step;
  return panel;
}

/// A GPU stages tiles in its local memory, and reads a weight fastest where its terms lie along the sum.
bool wants_panels(const Node& node) { return node.device.kind == kCpu; }

/// A task reads a row by itself, and would fetch a cache line for each element of a long one that is strided.
std::optional<Layout> layout_to_sort(const Node& sort, const TensorType& operand) {
  constexpr int64_t kLongestStridedRow = 32;
  const int64_t axis = sort.attributes["axis"].integer();
  if (sort.device.kind != kCpu || operand.shape[axis] <= kLongestStridedRow) return {};
  Axes order = operand.order();
  std::erase(order, axis);
  order.push_back(axis);
  return Layout::permuted(std::move(order));
}

class LayoutChooser {
 public:
  LayoutChooser(const Graph& graph, LoweringContext& context, bool packs_constants)
      : graph_(&graph),
        target_(&context.machine.host),
        packs_constants_(packs_constants),
        uses_(graph),
        editor_(graph, context, [&context](const Graph& region) { return choose_layouts(region, context); }) {
  }

  Graph run(const std::vector<Layout>& output_layouts) {
    for (const NodePtr& node : graph_->nodes()) editor_.builder().keep(laid_out(editor_.updated(node)));
    std::vector<Value> outputs = graph_->outputs();
    for (size_t index = 0; index < outputs.size(); ++index) {
      outputs[index] = in_layout(outputs[index], output_layouts[index], graph_->producer(outputs[index]));
    }
    return editor_.finish(std::move(outputs));
  }

 private:
  const TensorType& type_of(Value value) const { return editor_.builder().type(value); }

  /// The same pointer where nothing changes.
  NodePtr laid_out(NodePtr node) {
    std::shared_ptr<Node> copy;
    const auto edited = [&]() -> Node& {
      if (!copy) node = copy = std::make_shared<Node>(*node);
      return *copy;
    };
    for (size_t index = 0; index < node->inputs.size(); ++index) {
      const std::optional<Layout> layout = operand_layout(*node, index);
      const Value operand = layout ? in_layout(node->inputs[index], *layout, *node) : node->inputs[index];
      if (operand != node->inputs[index]) edited().inputs[index] = operand;
    }
    if (!node->op->type_rule) return node;
    if (Layout layout = result_layout(*node); layout != node->type().layout)
      edited().results[0].type.layout = std::move(layout);
    return node;
  }

  /// A copy needs it on behalf of its readers, so that the device that chose a layout also undoes it.
  bool needs_row_major(const Node& node) const {
    const OpClass op_class = node.op->op_class;
    if (op_class != OpClass::Copy) return op_class == OpClass::Opaque || op_class == OpClass::Control;
    return uses_.is_output(node.id) || std::ranges::any_of(uses_.readers(node.id), [&](NodeId reader) {
             return needs_row_major((*graph_)[reader]);
           });
  }

  /// The layout that `node` needs an operand in, where it cannot take any.
  std::optional<Layout> operand_layout(const Node& node, size_t index) const {
    const OpClass op_class = node.op->op_class;
    const TensorType& type = type_of(node.inputs[index]);
    if (needs_row_major(node)) return Layout{};
    if (node.offload) return {};
    if (op_class == OpClass::Window) return channels_last();
    if (op_class == OpClass::Sort) return layout_to_sort(node, type);
    if (makes_filters(node) && is_whole_constant(node, index)) return filters_last();
    if (op_class != OpClass::Contraction) return {};
    if (index == 0) return left_layout(node);
    if ((node.is(kGatherMatmul) || is_paired(node)) && index > 1) return {};
    const bool is_transformed =
        node.is("conv2d") && index + 1 == node.inputs.size() && winograd_tile(node.attributes) > 0;
    if (node.is("conv2d") && !is_transformed) {
      if (index > 1) return {};
      return wants_panels(node) ? panelled_filters(node, type) : filters_for_gpu(node);
    }
    if (wants_panels(node))
      return Layout{type.plain().order(), panel_of(node, type.shape.back()), type.rank() - 2,
                    interleave_of(node)};
    if (!editor_.builder().producer(node.inputs[index]).is("constant")) return {};
    Axes order = type.plain().order();
    std::swap(order.end()[-1], order.end()[-2]);
    return Layout::permuted(std::move(order));
  }

  /// Whether it computes a convolution's filters on every run. They are then packed without a transposition.
  bool makes_filters(const Node& node) const {
    if (node.op->op_class != OpClass::Elementwise || !uses_.is_private(node.id)) return false;
    const Node& reader = (*graph_)[uses_.readers(node.id).front()];
    return reader.is("conv2d") && wants_panels(reader) && reader.inputs[1].node == node.id;
  }

  bool is_whole_constant(const Node& reader, size_t index) const {
    const Node& operand = editor_.builder().producer(reader.inputs[index]);
    return operand.is("constant") && operand.type().shape == reader.type().shape;
  }

  Layout filters_for_gpu(const Node& convolution) const {
    return is_window(*graph_, (*graph_)[convolution.id]) ? filters_last() : channels_last();
  }

  /// A panel is as wide as a register tile of the product's sums.
  int64_t panel_of(const Node& product, int64_t columns) const {
    if (is_paired(product))
      return paired_panel_width(target_->lanes(DType::Float32), product.type().elements() / columns, columns);
    return panel_width(*target_, product.type().dtype, columns);
  }

  /// How many neighbours along the sum a product takes at once.
  int64_t interleave_of(const Node& product) const {
    const bool is_convolution = product.is("conv2d");
    if (!wants_panels(product)) return 1;
    const TensorType& right = type_of(product.inputs[1]);
    const int64_t groups = is_convolution ? product.attributes["groups"].integer() : 1;
    if (!has_wide_groups(right.shape, groups)) return 1;
    const TensorType& left = type_of(product.inputs[0]);
    const int64_t interleave = interleave_for(left.dtype, right.dtype);
    const int64_t depth = is_convolution ? right.shape[1] : left.shape.back();
    return depth > 0 && depth % interleave == 0 ? interleave : 1;
  }

  std::optional<Layout> left_layout(const Node& product) const {
    const TensorType& left = type_of(product.inputs[0]);
    const bool reads_words = interleave_of(product) > 1;
    if (!product.is("conv2d"))
      return reads_words && left.strides().back() != 1 ? std::optional(Layout{}) : std::nullopt;
    // A convolution reads a few planes, such as an image's colours, as fast as it would read a copy.
    const bool has_few_planes = product.attributes["groups"].integer() == 1 && left.shape[1] <= 4;
    return has_few_planes && !reads_words ? std::nullopt : std::optional(channels_last());
  }

  Layout panelled_filters(const Node& convolution, const TensorType& filters) const {
    const int64_t groups = convolution.attributes["groups"].integer();
    const int64_t lanes = target_->lanes(convolution.type().dtype);
    Layout layout = filters_last();
    if (groups == 1) {
      layout.panel = panel_of(convolution, filters.shape[0]);
      layout.interleave = interleave_of(convolution);
    } else if (is_window(*graph_, (*graph_)[convolution.id])) {
      layout.panel = lanes;
    } else if (has_wide_groups(filters.shape, groups)) {
      const int64_t in_group = filters.shape[0] / groups;
      layout.interleave = interleave_of(convolution);
      // Words need panels. Other filters would leave more lanes idle with them than without.
      if (in_group % lanes == 0 || layout.interleave > 1)
        layout.panel = panel_within_group(in_group, panel_of(convolution, in_group), lanes);
    }
    return layout;
  }

  Layout result_layout(const Node& node) const {
    if (node.is("conv2d") || node.op->op_class == OpClass::Window) return channels_last();
    if (node.op->op_class == OpClass::Contraction) return layout_for_reader(node);
    if (node.inputs.empty()) return {};
    const TensorType& first = type_of(node.inputs[0]);
    if (node.is("reshape") || node.is("transpose")) return view_layout(node, first).value_or(Layout{});
    if (node.op->op_class == OpClass::Elementwise || node.is("concat")) return leading_layout(node);
    const bool follows = node.op->op_class == OpClass::Reduce || node.is("slice") ||
                         node.is("update_slice") || node.is("pad") || node.is("device_copy");
    return follows && first.rank() == node.type().rank() ? first.layout : Layout{};
  }

  /// The layout of the largest operand, and of equal ones the last computed, whose kernel the node may join.
  Layout leading_layout(const Node& node) const {
    std::pair<int64_t, size_t> best{-1, 0};
    Layout layout;
    for (const Value input : node.inputs) {
      const TensorType& type = type_of(input);
      const bool is_constant = editor_.builder().producer(input).is("constant");
      const std::pair claim{type.elements(), is_constant ? 0 : graph_->position(input.node)};
      if (type.rank() != node.type().rank() || claim <= best) continue;
      best = claim;
      layout = type.layout;
    }
    return layout;
  }

  /// Attention transposes and flattens its heads; writing them in that order makes both steps free.
  Layout layout_for_reader(const Node& product) const {
    if (product.offload || !uses_.is_private(product.id)) return {};
    const Node& reader = (*graph_)[uses_.readers(product.id).front()];
    if (is_conversion(*graph_, reader)) return layout_for_reader(reader);
    if (!reader.is("transpose")) return {};
    const Axes order = reader.attributes["order"].integers();
    return order.back() == product.type().rank() - 1 ? Layout::permuted(order) : Layout{};
  }

  Value in_layout(Value value, const Layout& layout, const Node& reader) {
    Builder& builder = editor_.builder();
    const Node& producer = builder.producer(value);
    if (type_of(value).layout == layout) return value;
    Result result = producer.results[value.index];
    result.type.layout = layout;
    if (same_arrangement(type_of(value), result.type)) return value;
    const auto [first, end] = copies_.equal_range(value);
    const auto known =
        std::find_if(first, end, [&](const auto& entry) { return type_of(entry.second) == result.type; });
    const bool is_new = known == end;
    Value& copy = is_new ? copies_.emplace_hint(end, value, Value())->second : known->second;
    if (producer.is("constant") && !packs_constants_) {
      // A constant is evaluated straight into its layout before the first run.
      Node packed = producer;
      packed.results = {std::move(result)};
      builder.stamp(stamp_of(producer));
      if (is_new) copy = builder.add("constant", std::move(packed)).value();
    } else if (is_new) {
      builder.stamp({reader.spans, producer.device, reader.reason, producer.precision});
      copy = builder.add("relayout", {.inputs = {value}, .results = {std::move(result)}}).value();
    } else {
      builder.add_spans(copy.node, reader.spans);
    }
    return copy;
  }

  const Graph* graph_;
  const Target* target_;
  /// Whether a constant changes its layout through a kernel of this graph.
  bool packs_constants_;
  Uses uses_;
  GraphEditor editor_;
  /// Of each value, those in other layouts.
  std::multimap<Value, Value> copies_;
};

}  // namespace

Graph choose_layouts(const Graph& graph, LoweringContext& context) {
  return LayoutChooser(graph, context, false).run(std::vector<Layout>(graph.outputs().size()));
}

Graph choose_layouts_to_pack(const Graph& graph, LoweringContext& context,
                             const std::vector<Layout>& layouts) {
  return LayoutChooser(graph, context, true).run(layouts);
}

}  // namespace spanlight
