// Counts NaNs and infinities, and tells an infinity that a mask puts there from one that overflows.
#pragma once

#include <functional>
#include <unordered_map>

#include "core/ir/tensor.h"
#include "core/protocol/reports.h"

namespace spanlight {

/// Just above the lowest float16, with which 16-bit models mask.
inline constexpr float kMaskLevel = -6e4F;

/// The kinds of extreme number that a value holds on purpose.
struct Masking {
  /// -inf, or a number so low that adding to it may give -inf.
  bool low = false;
  /// +inf, as before a minimum.
  bool high = false;
};

struct NonFinite {
  int64_t nans = 0;
  int64_t positive_infinities = 0;
  int64_t negative_infinities = 0;
  /// Whether it holds a number that a mask might.
  bool has_low = false;

  NonFinite() = default;
  explicit NonFinite(const Tensor& tensor);
  void add(double number);
  int64_t infinities(Masking masking) const {
    return (masking.high ? 0 : positive_infinities) + (masking.low ? 0 : negative_infinities);
  }
};

void add_counts(Comparison& comparison, const NonFinite& ours, const NonFinite& theirs, Masking masking);

/// Follows masks through one run. A mask starts at a literal, an input or a weight that holds such a number,
/// and lasts through the ops that select, move, add and scale. A product or a softmax ends it.
class MaskTracker {
 public:
  /// `source_value` gives the elements of a constant or of one of the model's inputs, and otherwise nothing.
  explicit MaskTracker(std::function<std::optional<Tensor>(const Node&)> source_value)
      : source_value_(std::move(source_value)) {}

  /// Called for each result of each kernel, in the order that they run.
  Masking observe(const Graph& graph, const Group& kernel, Value result, const NonFinite& counts);
  /// For a value whose kernel has run.
  Masking masking_of(const Graph& graph, Value value);

 private:
  Masking of_source(const Node& node);

  std::function<std::optional<Tensor>(const Node&)> source_value_;
  std::unordered_map<Value, Masking> known_;
};

}  // namespace spanlight
