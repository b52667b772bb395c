#include "app/verify/non_finite.h"

#include <algorithm>
#include <cmath>

#include "app/tensors/tensor_values.h"
#include "app/verify/lineage.h"
#include "core/ops/conv3d.h"
#include "core/ops/op.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

Masking either(Masking left, Masking right) { return {left.low || right.low, left.high || right.high}; }

bool passes_masks_on(const Node& node) {
  const bool gives_numbers = !node.results.empty() && node.type().dtype != DType::Bool;
  const bool is_product = node.op->op_class == OpClass::Contraction || node.is(kConv3d);
  return gives_numbers && !is_product && !node.is("softmax") && !node.is("exp");
}

/// A literal's value, a fill's, or a number among the arguments of an op that LibTorch runs.
Masking of_attributes(const Node& node) {
  Masking masking;
  if (node.is("clamp")) return masking;
  // The logarithm of 0 is no overflow, and turns a mask of ones and zeros into one to add.
  if (is_among(node, {"log"})) return {.low = true};
  for (const NamedAttribute& attribute : node.attributes) {
    if (!attribute.value.is_number()) continue;
    const double number = attribute.value.number();
    masking = either(masking, {number <= kMaskLevel, number == INFINITY});
  }
  return masking;
}

}  // namespace

NonFinite::NonFinite(const Tensor& tensor) {
  const Tensor numbers = in_native_dtype(tensor);
  if (!is_float(numbers.type.dtype) && numbers.type.dtype != DType::Int64) return;
  for (int64_t offset = 0, count = numbers.type.elements(); offset < count; ++offset)
    add(numbers.number(offset));
}

void NonFinite::add(double number) {
  nans += std::isnan(number) ? 1 : 0;
  positive_infinities += number == INFINITY ? 1 : 0;
  negative_infinities += number == -INFINITY ? 1 : 0;
  has_low = has_low || number <= kMaskLevel;
}

void add_counts(Comparison& comparison, const NonFinite& ours, const NonFinite& theirs, Masking masking) {
  comparison.nans = ours.nans;
  comparison.reference_nans = theirs.nans;
  comparison.infinities = ours.infinities(masking);
  comparison.reference_infinities = theirs.infinities(masking);
  if (comparison.verdict == Verdict::Matches && comparison.infinities > 0)
    comparison.detail = cat("It is infinite in ", comparison.infinities, " of ", comparison.type.elements(),
                            " elements. ", comparison.detail);
}

Masking MaskTracker::observe(const Graph& graph, const Group& kernel, Value result, const NonFinite& counts) {
  if (!counts.has_low && counts.positive_infinities == 0) return known_[result] = {};
  // Backwards from the result, so that no weight of a product is read.
  Masking masking;
  bool may_negate = false;
  std::vector<NodeId> reaching{result.node};
  for (auto id = kernel.nodes.rbegin(); id != kernel.nodes.rend(); ++id) {
    const Node& node = graph[*id];
    if (std::ranges::count(reaching, *id) == 0 || !passes_masks_on(node)) continue;
    masking = either(masking, of_attributes(node));
    may_negate = may_negate || is_among(node, {"neg", "sub", "rsub", "mul"});
    for (const Value input : node.inputs) {
      if (std::ranges::count(kernel.nodes, input.node) > 0) {
        reaching.push_back(input.node);
      } else {
        masking = either(masking, masking_of(graph, input));
      }
    }
  }
  if (may_negate) masking = either(masking, {masking.high, masking.low});
  return known_[result] = {masking.low && counts.has_low, masking.high && counts.positive_infinities > 0};
}

Masking MaskTracker::masking_of(const Graph& graph, Value value) {
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  const Node& node = graph.producer(value);
  if (node.op->op_class == OpClass::Source) return known_[value] = of_source(node);
  // A view, a copy or control flow, which no kernel gives.
  Masking masking;
  for (const Value input : node.inputs) masking = either(masking, masking_of(graph, input));
  for (const auto& region : node.regions) {
    for (const Value output : region->outputs()) masking = either(masking, masking_of(*region, output));
  }
  return masking;
}

Masking MaskTracker::of_source(const Node& node) {
  if (node.uniform_value()) return of_attributes(node);
  if (!is_float(node.type().dtype) && node.type().dtype != DType::Int64) return {};
  const std::optional<Tensor> elements = source_value_(node);
  // The input of a region. An infinity that overflowed before it has been reported there.
  if (!elements) return {.low = true};
  const NonFinite counts(*elements);
  // A weight or an input that holds +inf has overflowed, but a folded constant may be a mask of it.
  const auto is_high_literal = [](const NodePtr& part) { return of_attributes(*part).high; };
  return {counts.has_low, node.definition && std::ranges::any_of(node.definition->nodes(), is_high_literal)};
}

}  // namespace spanlight
