#include "app/verify/non_finite.h"

#include <algorithm>
#include <cmath>

#include "app/engine/tensor_values.h"
#include "core/ops/op.h"

namespace spanlight {
namespace {

/// Just above the lowest float16, with which 16-bit models mask.
constexpr double kLow = -6e4;

Masking either(Masking left, Masking right) { return {left.low || right.low, left.high || right.high}; }

bool passes_masks_on(const Node& node) {
  const bool gives_floats = !node.results.empty() && is_float(node.type().dtype);
  return gives_floats && node.op->op_class != OpClass::Contraction && !node.is("softmax") && !node.is("exp");
}

/// A literal's value, a fill's, or a number among the arguments of an op that LibTorch runs.
Masking of_attributes(const Node& node) {
  Masking masking;
  if (node.is("clamp")) return masking;
  for (const NamedAttribute& attribute : node.attributes) {
    if (const auto* number = attribute.value.get_if<double>())
      masking = either(masking, {*number <= kLow, *number == INFINITY});
  }
  return masking;
}

}  // namespace

NonFinite::NonFinite(const Tensor& tensor) {
  const Tensor numbers = in_native_dtype(tensor);
  if (!is_float(numbers.type.dtype)) return;
  for (int64_t offset = 0, count = numbers.type.elements(); offset < count; ++offset) {
    const double value = numbers.number(offset);
    nans += std::isnan(value) ? 1 : 0;
    positive_infinities += value == INFINITY ? 1 : 0;
    negative_infinities += value == -INFINITY ? 1 : 0;
    has_low = has_low || value <= kLow;
  }
}

void add_counts(Comparison& comparison, const NonFinite& ours, const NonFinite& theirs, Masking masking) {
  comparison.nans = ours.nans;
  comparison.reference_nans = theirs.nans;
  comparison.infinities = ours.infinities(masking);
  comparison.reference_infinities = theirs.infinities(masking);
}

Masking MaskTracker::observe(const Graph& graph, const Group& kernel, Value result, const NonFinite& counts) {
  if (!counts.has_low && counts.positive_infinities == 0) return known_[result] = {};
  // Backwards from the result, so that no weight of a product is read.
  Masking masking;
  std::vector<NodeId> reaching{result.node};
  for (auto id = kernel.nodes.rbegin(); id != kernel.nodes.rend(); ++id) {
    const Node& node = graph[*id];
    if (std::ranges::count(reaching, *id) == 0 || !passes_masks_on(node)) continue;
    masking = either(masking, of_attributes(node));
    for (const Value input : node.inputs) {
      if (std::ranges::count(kernel.nodes, input.node) > 0) {
        reaching.push_back(input.node);
      } else {
        masking = either(masking, masking_of(graph, input));
      }
    }
  }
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
  if (!is_float(node.type().dtype)) return {};
  if (node.uniform_value()) return of_attributes(node);
  const std::optional<Tensor> elements = source_value_(node);
  // The input of a region. An infinity that overflowed before it has been reported there.
  if (!elements) return {.low = true};
  const NonFinite counts(*elements);
  // A weight or an input that holds +inf has overflowed, but a folded constant may be a mask of it.
  const auto is_high_literal = [](const NodePtr& part) { return of_attributes(*part).high; };
  return {counts.has_low, node.definition && std::ranges::any_of(node.definition->nodes(), is_high_literal)};
}

}  // namespace spanlight
