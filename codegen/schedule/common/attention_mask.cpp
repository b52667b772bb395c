#include "codegen/schedule/common/attention_mask.h"

#include <algorithm>
#include <limits>

#include "codegen/loops/operations.h"

namespace spanlight::codegen {
namespace {

/// Many models mask with the lowest finite number. That hides a score only beside one that is not so masked.
constexpr double kNearlyLowest = -1e38;
constexpr double kFarAboveLowest = -1e30;

/// Whether a sum or a choice lies between the scores and their product.
bool is_masked(const Graph& body, Value scores) {
  const Node& node = body.producer(scores);
  if (node.is("add") || node.is("where")) return true;
  return !node.is("matmul") &&
         std::ranges::any_of(node.inputs, [&](Value input) { return is_masked(body, input); });
}

}  // namespace

AttentionMask::AttentionMask(KernelWriter& writer, const Node& scoring, const Node& softmax)
    : writer_(&writer) {
  const Graph& body = writer.body();
  const auto has_scores = [&](Value value) { return depends_on(body, value, scoring); };
  for (const Node* node = &body.producer(softmax.inputs[0]);
       node->is("add") || node->is("where") || node->is("cast");) {
    if (std::ranges::count_if(node->inputs, has_scores) != 1) break;
    const auto scores =
        static_cast<size_t>(std::ranges::find_if(node->inputs, has_scores) - node->inputs.begin());
    if (compute_type(body.type(node->inputs[scores]).dtype) != DType::Float32) break;
    if (!node->is("cast")) masks_.push_back({node, scores});
    // A choice may put something else in the place of what an earlier mask has hidden.
    if (node->is("where")) break;
    node = &body.producer(node->inputs[scores]);
  }
}

Expr AttentionMask::penalty_of(const Mask& mask, const Point& point) const {
  const auto operand = [&](size_t index) {
    const Value value = mask.node->inputs[index];
    return writer_->element(value, broadcast_source(point, writer_->type(value).shape));
  };
  if (mask.node->is("add")) return operand(1 - mask.scores);
  const Expr keeps_score = mask.scores == 1 ? operand(0) : !operand(0);
  const Expr other = operand(3 - mask.scores);
  return select(keeps_score, other.like(0), other);
}

Shape AttentionMask::shape(int64_t rank) const {
  Shape shape(rank, 1);
  for (const Mask& mask : masks_) {
    for (size_t index = 0; index < mask.node->inputs.size(); ++index) {
      if (index != mask.scores)
        shape = broadcast_shapes(shape, writer_->type(mask.node->inputs[index]).shape);
    }
  }
  return shape;
}

Expr AttentionMask::penalty(const Point& point) const {
  Expr sum = writer_->builder().real(0, DType::Float32);
  for (const Mask& mask : masks_) sum = sum + penalty_of(mask, point);
  return sum;
}

Expr AttentionMask::hides(const Point& point, Expr peak) const {
  const Expr added = penalty(point);
  const Expr is_infinite = equal(added, peak.like(-std::numeric_limits<double>::infinity()));
  // An earlier mask may have made the other scores just as low.
  if (exists() && is_masked(writer_->body(), masks_.back().node->inputs[masks_.back().scores]))
    return is_infinite;
  return is_infinite | ((added < peak.like(kNearlyLowest)) & (peak.like(kFarAboveLowest) < peak));
}

}  // namespace spanlight::codegen
