// What the ops that lead to a value may do to its last bits: how they round, jump and draw random numbers.
#pragma once

#include <functional>
#include <unordered_map>

#include "app/verify/comparison.h"
#include "core/ir/graph.h"

namespace spanlight {

/// No greater share of a step function's elements than this lies on a step by chance, unless the tolerance is
/// greater.
inline constexpr double kMostTies = 1e-3;

struct Lineage {
  /// The coarsest among the ops.
  Rounding rounding = Rounding::None;
  /// Whether an op computes floats, whose last bits may then differ from LibTorch's.
  bool has_arithmetic = false;
  /// Whether the ops only add and move, so that a small result holds their operands' rounding in full.
  bool only_adds = true;
  /// Whether the last op that computes may cancel its operands, as a sum or the logarithm of about 1 does.
  bool may_cancel = false;
  /// A logarithm's error is its operand's relative one, so it does not shrink with the operand.
  bool ends_in_logarithm = false;
  /// The most products in a row. Beyond attention's two, it is a recurrence within one PyTorch op.
  int64_t products = 0;
  /// Whether an op jumps at some values of a float, as `round` and `argmax` do.
  bool has_step = false;
  /// Such an op, where the float is one that these ops compute.
  const Node* step_function = nullptr;
  /// An op that draws random numbers.
  const Node* random = nullptr;
  /// Whether a precision rule has made or changed an op, so that the value is not meant to equal PyTorch's.
  bool has_other_precision = false;

  void merge(const Lineage& other);
};

/// Rounding may tip the few elements that lie on a step.
void excuse_ties(Comparison& result, const Lineage& lineage);

/// LibTorch's ops go by their names too: `log` stands for `aten::log`.
bool is_among(const Node& node, std::initializer_list<std::string_view> names);

using Lineages = std::unordered_map<NodeId, Lineage>;

/// The lineage of every node, those of regions too. It reaches back to the inputs and weights, or to the
/// values that LibTorch shares with the compiled model, which are equal on both sides by construction.
Lineages trace_lineages(const Graph& graph, const std::function<bool(Value)>& is_shared);

}  // namespace spanlight
