// What a pass that knows the target is given.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "core/passes/pass.h"
#include "core/target/patterns.h"
#include "core/target/target.h"

namespace spanlight {

/// What lowering needs to know of the machine that will run the model.
struct Machine {
  Target host;
  /// One for each backend that takes patterns.
  std::vector<const PatternTable*> pattern_tables;
};

/// The least and the greatest finite number that a value has held.
struct ValueRange {
  double low = 0;
  double high = 0;
};

using ValueRanges = std::unordered_map<NodeId, ValueRange>;

/// Runs a graph without composite ops on the model's samples, and gives the range of the first operand of
/// each of `readers`. One that never ran is left out.
using Calibrator = std::function<ValueRanges(const Graph& graph, const std::vector<NodeId>& readers)>;

struct LoweringContext : PassContext {
  const Machine& machine;
  /// Null where there are no values to run on.
  Calibrator calibrate;
};

using LoweringPass = Graph(const Graph& graph, LoweringContext& context);

/// Groups nodes into kernels.
Pass fuse;
/// Makes a kernel of each node or matched pattern, where `fuse` is off.
Pass keep_apart;
/// Decides how each value lies in memory, and packs the weights of contractions.
LoweringPass choose_layouts;
/// Chooses layouts in a graph that evaluates constants: it packs them by kernels, and gives its outputs in
/// `layouts`.
Graph choose_layouts_to_pack(const Graph& graph, LoweringContext& context,
                             const std::vector<Layout>& layouts);

}  // namespace spanlight
