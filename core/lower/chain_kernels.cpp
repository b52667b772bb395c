// Joins kernels whose work can be cut into the same pieces, so that what lies between them stays
// in the cache, or in a GPU's local memory. core/ir/kernel_plan.h lists the chains.
#include <algorithm>
#include <iterator>
#include <optional>

#include "core/ir/view.h"
#include "core/lower/lowering.h"
#include "core/lower/projections.h"
#include "core/ops/attention_forms.h"
#include "core/ops/conv3d.h"
#include "core/ops/kernel_kind.h"
#include "core/ops/pairing.h"
#include "core/ops/window.h"
#include "core/ops/winograd.h"
#include "core/passes/graph_editor.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// A register tile lies within one line, and short lines would leave many of them half empty. Threads
/// share the lines, so there must be as many.
constexpr int64_t kShortestLine = 16;
/// For one value in one thread.
constexpr int64_t kMostHeldBytes = int64_t{1} << 20U;
/// Without a running softmax, the weighted values are summed in one pass.
constexpr int64_t kMostKeys = 8192;
/// More keys go in blocks. So few queries would not repay packing them.
constexpr int64_t kMostKeysInWholeRows = 256;
/// A running softmax rescales a row of results for each block of keys.
constexpr int64_t kWidestRunningHead = 512;
/// Attention is shared among threads by heads and by blocks of so many queries, and needs so many pieces.
constexpr int64_t kQueriesInPiece = 24;
constexpr int64_t kFewestPieces = 8;
/// The queries, keys and values of a block must fit in local memory.
constexpr int64_t kWidestHeadOnGpu = 128;
/// A launch takes only so many buffers, so a long concatenation stays a kernel of its own.
constexpr size_t kMostOperandsOnGpu = 8;

/// Indices of groups, producers first.
using Chain = std::vector<size_t>;

class Chainer {
 public:
  Chainer(const Graph& graph, const Target& target)
      : graph_(&graph), target_(&target), uses_(graph), is_taken_(graph.groups().size()) {
    for (size_t index = 0; index < graph.groups().size(); ++index) {
      for (const NodeId id : graph.groups()[index].nodes) group_of_.add(id, index);
    }
  }

  std::vector<Group> run() {
    std::vector<Group> groups = graph_->groups();
    for (size_t index = 0; index < groups.size(); ++index) {
      const Node& first = (*graph_)[nodes_of(index).front()];
      const Node* anchor = first.is("softmax") || is_window(*graph_, first) ? anchor_of(index) : nullptr;
      if (anchor == nullptr) continue;
      const bool is_softmax = anchor->is("softmax");
      const Chain chain = is_softmax ? attention_around(index) : window_chain_around(index);
      if (chain.size() < 2) continue;
      const KernelPlan plan =
          is_softmax ? attention_plan(chain) : KernelPlan{KernelKind::WindowChain, anchor->id};
      Group joined = join_groups(chain, plan);
      for (const size_t link : chain) {
        is_taken_[link] = true;
        groups[link] = {};
      }
      groups[chain.back()] = std::move(joined);
    }
    std::erase_if(groups, [](const Group& group) { return group.nodes.empty(); });
    return groups;
  }

 private:
  const std::vector<NodeId>& nodes_of(size_t group) const { return graph_->groups()[group].nodes; }
  const Node& last_of(size_t group) const { return (*graph_)[nodes_of(group).back()]; }

  bool is_free(size_t group) const {
    const Node& last = last_of(group);
    return !is_taken_[group] && last.backend == kNative && last.type().is_static() &&
           last.type().elements() > 0;
  }

  /// Null unless the kernel starts with its anchor, and may join a chain.
  const Node* anchor_of(size_t group) const {
    const Node& first = (*graph_)[nodes_of(group).front()];
    return !is_map(first) && first.op->type_rule && is_free(group) ? &first : nullptr;
  }

  /// The kernel whose result nothing reads but this one operand.
  std::optional<size_t> feeder_of(const Node& reader, size_t operand) const {
    const Value value = reader.inputs[operand];
    const std::optional<size_t> group = group_of_.find(value.node);
    if (!group || !is_free(*group) || !uses_.is_private(value.node) ||
        std::ranges::count(reader.inputs, value) != 1 || graph_->producer(value).device != reader.device) {
      return {};
    }
    return group;
  }

  /// The kernel whose result reaches this operand through views, where nothing else reads the result or a
  /// view.
  std::optional<size_t> feeder_behind_views(const Node& reader, size_t operand) const {
    const Value value = reader.inputs[operand];
    const bool is_read_once = std::ranges::count(reader.inputs, value) == 1;
    if (is_read_once && is_private_view(value)) return feeder_behind_views(graph_->producer(value), 0);
    return feeder_of(reader, operand);
  }

  bool is_private_view(Value value) const {
    return !group_of_.contains(value.node) && uses_.is_private(value.node) &&
           is_view(*graph_, graph_->producer(value));
  }

  /// The kernel that feeds the first operand, if it starts with `op`.
  std::optional<size_t> producer_of(const Node& reader, OpName op) const {
    const std::optional<size_t> group = feeder_of(reader, 0);
    return group && anchor_of(*group) != nullptr && anchor_of(*group)->is(op) ? group : std::nullopt;
  }

  /// The kernel that starts with `op`, and alone reads this one's result, as its first operand.
  std::optional<size_t> consumer_of(size_t group, OpName op) const {
    const std::vector<NodeId>& readers = uses_.readers(last_of(group).id);
    if (readers.empty()) return {};
    const Node& reader = (*graph_)[readers.front()];
    if (!reader.is(op) || anchor_of(group_of_.at(reader.id)) != &reader || feeder_of(reader, 0) != group)
      return {};
    return group_of_.at(reader.id);
  }

  /// `depth` is that of a query, and `width` that of a value.
  bool suits_cache(AttentionForm form, const TensorType& scores, int64_t depth, int64_t width) const {
    const Shape& shape = scores.shape;
    if (form == AttentionForm::FewQueries) return true;
    const bool holds_rows = form == AttentionForm::WholeRows;
    if (holds_rows && std::max(depth, shape.back()) > kMostKeys) return false;
    // Few rows through large matrices are a pair of layers, which plain products block and share better.
    const int64_t head_bytes = shape.back() * (depth + width) * size_of(scores.dtype);
    const int64_t pieces = element_count({shape.begin(), shape.end() - 2}) *
                           std::max<int64_t>(1, shape.end()[-2] / kQueriesInPiece);
    if (pieces < kFewestPieces) return head_bytes <= target_->l1_bytes;
    return !holds_rows || head_bytes <= 4 * kMostHeldBytes;
  }

  /// The map that computes an operand of a product, and nothing else.
  std::optional<size_t> map_before(const Node& product, size_t operand) const {
    const std::optional<size_t> map = feeder_behind_views(product, operand);
    const auto is_part_of_map = [&](NodeId id) {
      const Node& node = (*graph_)[id];
      return is_map(node) && (node.device.kind == kCpu || node.inputs.size() <= kMostOperandsOnGpu);
    };
    return map && std::ranges::all_of(nodes_of(*map), is_part_of_map) ? map : std::nullopt;
  }

  /// A running softmax divides by the sum only after the second product. So nothing but rounding may lie
  /// between the two.
  AttentionForm form_of(const Node& scoring, size_t softmax_group, const Node& weighting) const {
    const auto is_float32 = [](const Node& node) {
      return compute_type(node.type().dtype) == DType::Float32;
    };
    const auto only_rounds = [&](NodeId id) {
      const Node& node = (*graph_)[id];
      return (node.is("softmax") || node.is("cast")) && is_float32(node);
    };
    const int64_t widest =
        std::max(graph_->type(scoring.inputs[0]).shape.back(), weighting.type().shape.back());
    const bool can_run = std::ranges::all_of(nodes_of(softmax_group), only_rounds) && is_float32(weighting);
    if (!can_run || widest > kWidestRunningHead) return AttentionForm::WholeRows;
    const Shape& scores = scoring.type().shape;
    // Without a map before them, the keys are packed already.
    const bool has_plain_keys = is_float32(scoring) && map_before(scoring, 1);
    if (scores.end()[-2] <= kFewQueries && has_plain_keys) return AttentionForm::FewQueries;
    return scores.back() > kMostKeysInWholeRows ? AttentionForm::KeyBlocks : AttentionForm::WholeRows;
  }

  KernelPlan attention_plan(const Chain& chain) const {
    const Node& scoring = *anchor_of(chain.end()[-3]);
    KernelPlan plan{KernelKind::Attention, scoring.id};
    const AttentionForm form = form_of(scoring, chain.end()[-2], *anchor_of(chain.back()));
    if (scoring.device.kind == kCpu && form != AttentionForm::WholeRows)
      plan.choices[kAttentionFormChoice] = {static_cast<int64_t>(form)};
    return plan;
  }

  static bool suits_gpu(int64_t depth, int64_t width) { return std::max(depth, width) <= kWidestHeadOnGpu; }

  Chain attention_around(size_t group) const {
    const Node& softmax = *anchor_of(group);
    const Shape& scores = softmax.type().shape;
    const std::optional<size_t> first = producer_of(softmax, "matmul");
    const std::optional<size_t> last = consumer_of(group, "matmul");
    if (!first || !last || softmax.attributes["axes"].integers() != Axes{softmax.type().rank() - 1})
      return {};
    const Node& scoring = *anchor_of(*first);
    const Node& weighting = *anchor_of(*last);
    if (is_paired(scoring) || is_paired(weighting)) return {};
    const Shape& result = weighting.type().shape;
    const int64_t depth = graph_->type(scoring.inputs[0]).shape.back();
    if (!std::equal(scores.begin(), scores.end() - 1, result.begin(), result.end() - 1) || depth == 0)
      return {};
    const bool is_on_cpu = softmax.device.kind == kCpu;
    const AttentionForm form = form_of(scoring, group, weighting);
    if (is_on_cpu ? !suits_cache(form, softmax.type(), depth, result.back())
                  : !suits_gpu(depth, result.back()))
      return {};
    Chain chain;
    for (const auto& [product, operand] : {std::pair{&scoring, 0}, {&scoring, 1}, {&weighting, 1}}) {
      const std::optional<size_t> map = map_before(*product, operand);
      const TensorType& type = graph_->type(product->inputs[operand]);
      const bool is_held = is_on_cpu && form != AttentionForm::FewQueries;
      if (map &&
          (!is_held || type.shape.back() * type.shape.end()[-2] * size_of(type.dtype) <= kMostHeldBytes))
        chain.push_back(*map);
    }
    chain.insert(chain.end(), {*first, group, *last});
    return chain;
  }

  /// Whether a convolution can go line by line: it reads all its filters for each.
  bool suits_lines(const Node& convolution) const {
    return convolution.attributes["groups"].integer() == 1 && winograd_tile(convolution.attributes) == 0 &&
           !is_paired(convolution) &&
           std::min(convolution.type().shape[2], convolution.type().shape[3]) >= kShortestLine &&
           graph_->type(convolution.inputs[1]).bytes() <= target_->l2_bytes / 4;
  }

  /// Whether an image is too large for the cache, and so many of its lines are not.
  bool gains_from_lines(const TensorType& image, int64_t lines) const {
    const int64_t line_bytes = image.shape[1] * image.shape[3] * size_of(image.dtype);
    return line_bytes * image.shape[2] > target_->l2_bytes / 2 &&
           line_bytes * lines <= std::min(kMostHeldBytes, target_->l2_bytes / 2);
  }

  std::array<WindowAxis, 2> axes_of(const Node& node) const {
    return window_of({graph_->types(node.inputs), node.attributes});
  }

  Chain window_chain_around(size_t group) const {
    const Node& window = *anchor_of(group);
    if (!is_window(*graph_, window) || window.device.kind != kCpu) return {};
    // A chain holds lines of one plane only.
    if (window.is(kConv3d)) return {};
    Chain chain{group};
    const std::optional<size_t> before = producer_of(window, "conv2d");
    if (before && suits_lines(*anchor_of(*before)) &&
        gains_from_lines(last_of(*before).type(), axes_of(window)[0].reach()))
      chain.insert(chain.begin(), *before);
    const std::optional<size_t> after = consumer_of(group, "conv2d");
    if (after && suits_lines(*anchor_of(*after)) && gains_from_lines(last_of(group).type(), 1) &&
        std::ranges::all_of(axes_of(*anchor_of(*after)), &WindowAxis::is_pointwise)) {
      chain.push_back(*after);
    }
    return chain;
  }

  /// The views between a kernel and the one that reads it. They are in no kernel until the two are joined.
  std::vector<NodeId> views_after(size_t group) const {
    std::vector<NodeId> views;
    NodeId reader = uses_.readers(last_of(group).id).front();
    while (!group_of_.contains(reader)) {
      views.push_back(reader);
      reader = uses_.readers(reader).front();
    }
    return views;
  }

  Group join_groups(const Chain& chain, const KernelPlan& plan) const {
    Group joined{.reason = graph_->groups()[chain.back()].reason, .plan = plan};
    for (const size_t link : chain) {
      const Group& group = graph_->groups()[link];
      std::ranges::copy(group.nodes, std::back_inserter(joined.nodes));
      if (link != chain.back()) std::ranges::copy(views_after(link), std::back_inserter(joined.nodes));
      // Each name ends in the id of its last node.
      joined.name += group.name.substr(0, group.name.rfind('_') + 1);
    }
    std::ranges::sort(joined.nodes, {}, [&](NodeId id) { return graph_->position(id); });
    joined.name = cat(plan.kind == KernelKind::Attention ? "attention_" : joined.name, joined.nodes.back());
    return joined;
  }

  const Graph* graph_;
  const Target* target_;
  Uses uses_;
  /// By node, the index of its group.
  NodePositions group_of_;
  std::vector<bool> is_taken_;
};

}  // namespace

Graph chain_kernels(const Graph& graph, LoweringContext& context) {
  Graph chained = with_regions_edited(graph, context,
                                      [&](const Graph& region) { return chain_kernels(region, context); });
  chained.set_groups(Chainer(graph, context.machine.host).run());
  chained.set_groups(chain_projections(chained));
  return chained;
}

}  // namespace spanlight
