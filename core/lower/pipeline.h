// Takes an imported graph through the passes, and keeps each step.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/passes/pass.h"
#include "core/protocol/reports.h"

namespace spanlight {

/// The graph after one step. It shares its unchanged nodes with the stage before.
struct Stage {
  std::string name;
  std::shared_ptr<const Graph> graph;
  /// The spans that this step dropped.
  std::vector<Removal> removals;
  double milliseconds = 0;
  Fates fates;
};

struct Lowering {
  /// One for each pass that ran, and then `final`.
  std::vector<Stage> stages;
  std::vector<Problem> problems;
};

/// Every pass in order, and whether `options` runs it.
std::vector<PassRecord> list_passes(const CompileOptions& options);

/// Verifies the graph after every pass. Throws where `options` turns off a pass that is unknown or needed.
Lowering lower(std::shared_ptr<const Graph> imported, const Origins& origins, const CompileOptions& options);

}  // namespace spanlight
