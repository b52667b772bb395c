// Puts the results of sibling projections side by side, so that one kernel can give them all:
//
//     x -> matmul -> add -,            ,-> slice -> queries
//       `-> matmul -> add -+-> concat -+-> slice -> keys
//
// The products stay the nodes that they were, with their own weights and spans.
#include <algorithm>

#include "core/lower/lowering.h"
#include "core/lower/projections.h"
#include "core/ops/op.h"
#include "core/passes/graph_editor.h"

namespace spanlight {
namespace {

constexpr int64_t kMostRows = 4;
/// A longer sum is cut into passes.
constexpr int64_t kLongestSum = 8192;
/// A smaller weight is not shared among threads.
constexpr int64_t kFewestWeightBytes = 8192;
/// Each adds its code to the kernel.
constexpr size_t kMostSiblings = 4;

/// A projection, and then the ops that scale it and add its bias.
using Sibling = std::vector<const Node*>;

class ProjectionJoiner {
 public:
  ProjectionJoiner(const Graph& graph, LoweringContext& context)
      : graph_(&graph), uses_(graph), editor_(graph, context, [&context](const Graph& region) {
          return ProjectionJoiner(region, context).run();
        }) {}

  Graph run() {
    for (const NodePtr& node : graph_->nodes()) {
      if (editor_.builder().contains(node->id)) continue;
      const std::vector<Sibling> siblings =
          is_projection(*graph_, *node) ? siblings_from(*node) : std::vector<Sibling>();
      if (siblings.size() > 1) {
        join(siblings);
      } else {
        keep(node->id);
      }
    }
    return editor_.finish();
  }

 private:
  void keep(NodeId id) {
    if (!editor_.builder().contains(id))
      editor_.builder().keep(editor_.updated(graph_->nodes()[graph_->position(id)]));
  }

  /// Whether it can move up to the node that is being written.
  bool is_ready(const Node& node, Value after) const {
    return std::ranges::all_of(node.inputs, [&](Value input) {
      return input == after || graph_->producer(input).is("constant") ||
             editor_.builder().contains(input.node);
    });
  }

  /// Empty unless it ends in a reshape into heads. Any other reader would rather join its kernel.
  Sibling with_epilogue(const Node& product) const {
    Sibling nodes{&product};
    while (uses_.is_private(nodes.back()->id)) {
      const Node& reader = (*graph_)[uses_.readers(nodes.back()->id).front()];
      if (reader.is("reshape")) return nodes;
      const bool follows = reader.op->op_class == OpClass::Elementwise &&
                           reader.type().shape == product.type().shape && reader.device == product.device &&
                           reader.backend == kNative;
      if (!follows || !is_ready(reader, nodes.back()->value())) break;
      nodes.push_back(&reader);
    }
    return {};
  }

  /// `first` and later ones, or none.
  std::vector<Sibling> siblings_from(const Node& first) const {
    std::vector<Sibling> siblings;
    for (const NodeId id : uses_.readers(first.inputs[0].node)) {
      const Node& other = (*graph_)[id];
      if (editor_.builder().contains(id) || !is_projection(*graph_, other) ||
          other.inputs[0] != first.inputs[0])
        continue;
      Sibling sibling =
          is_ready(other, first.inputs[0]) && other.device == first.device ? with_epilogue(other) : Sibling();
      if (sibling.empty() && id == first.id) return {};
      const bool is_alike =
          !sibling.empty() &&
          (siblings.empty() || sibling.back()->type().dtype == siblings.front().back()->type().dtype);
      if (is_alike && siblings.size() < kMostSiblings) siblings.push_back(std::move(sibling));
    }
    return siblings;
  }

  void join(const std::vector<Sibling>& siblings) {
    Builder& builder = editor_.builder();
    std::vector<Value> parts;
    Stamp together{.device = siblings.front().front()->device,
                   .reason = "sibling projections share a kernel"};
    for (const Sibling& sibling : siblings) {
      for (const Node* node : sibling) {
        for (const Value input : node->inputs) {
          if (graph_->producer(input).is("constant")) keep(input.node);
        }
        keep(node->id);
      }
      parts.push_back(sibling.back()->value());
      merge_spans(together.spans, {sibling.back()->home()});
    }
    builder.stamp(together);
    const int64_t axis = builder.type(parts.front()).rank() - 1;
    const Value whole = builder.op("concat", parts, {{"axis", axis}});
    int64_t start = 0;
    for (const Value part : parts) {
      const Node& last = graph_->producer(part);
      builder.stamp({last.spans, last.device, together.reason});
      const Value own = builder.slice(whole, axis, start, last.type().shape.back());
      builder.describe(own, last.results[0].equals, last.results[0].labels);
      editor_.redirect(part, own);
      start += last.type().shape.back();
    }
  }

  const Graph* graph_;
  Uses uses_;
  GraphEditor editor_;
};

}  // namespace

bool is_projection(const Graph& graph, const Node& node) {
  if ((!node.is("matmul") && !node.is("packed_matmul")) || node.backend != kNative ||
      node.device.kind != kCpu)
    return false;
  const TensorType& left = graph.type(node.inputs[0]);
  const TensorType& weight = graph.type(node.inputs[1]);
  const bool has_few_rows = left.elements() > 0 && left.elements() <= kMostRows * left.shape.back();
  return has_few_rows && left.shape.back() <= kLongestSum && weight.rank() == 2 &&
         weight.bytes() >= kFewestWeightBytes && graph.producer(node.inputs[1]).is("constant");
}

Graph join_projections(const Graph& graph, LoweringContext& context) {
  return ProjectionJoiner(graph, context).run();
}

}  // namespace spanlight
