// What a pass is given, and what it leaves beside its graph.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/ir/model.h"
#include "core/ops/builder.h"
#include "core/options/options.h"
#include "core/passes/source_calls.h"

namespace spanlight {

/// Why a span is in no node any more.
struct Removal {
  enum class Cause : uint8_t { Dead, Identity };
  SpanId span;
  Cause cause = Cause::Dead;
};

/// What a pass did with a node that it may have dropped. One that is dropped without a fate was dead.
struct Fate {
  enum class Kind : uint8_t { Rewritten, Merged, Folded, Identity };
  Kind kind = Kind::Rewritten;
  /// The node that took over its work.
  std::optional<NodeId> heir;
};

using Fates = std::unordered_map<NodeId, Fate>;

struct PassContext {
  const Origins& origins;
  const ModelOptions& options;
  NodeIds ids;
  /// What the importer recorded along with the graph.
  std::span<const SourceCall> source_calls;
  std::vector<Removal> removals;
  std::vector<Problem> problems;
  Fates fates;
};

/// A pass that knows no target. Each is defined in the file of its name, and listed in
/// core/lower/pipeline.cpp.
using Pass = Graph(const Graph& graph, PassContext& context);

}  // namespace spanlight
