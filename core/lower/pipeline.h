// Takes an imported graph through the passes, and keeps each step.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/lower/lowering.h"
#include "core/protocol/reports.h"

namespace spanlight {

/// The graph after one step. It shares its unchanged nodes with the stage before.
struct Stage {
  std::string name;
  /// Null where it was not kept; see `LoweringJob::most_nodes_kept`.
  std::shared_ptr<const Graph> graph;
  /// The spans that this step dropped.
  std::vector<Removal> removals;
  double milliseconds = 0;
  Fates fates;
  /// With those of regions.
  int64_t nodes = 0;
};

struct Lowering {
  /// One for each pass that ran, and then `final`.
  std::vector<Stage> stages;
  std::vector<Problem> problems;
};

/// What the passes start from.
struct LoweringJob {
  std::shared_ptr<const Graph> graph;
  const Origins& origins;
  ModelOptions options;
  Machine machine;
  std::span<const SourceCall> source_calls;
  Calibrator calibrate;
  /// For a graph with more nodes, only `final` keeps its graph. The others take more memory than all else.
  size_t most_nodes_kept = SIZE_MAX;
};

/// Every pass in order, and whether `options` runs it.
std::vector<PassRecord> list_passes(const ModelOptions& options, const Machine& machine);

/// Verifies the graph after every pass, and its placement after the last. Throws where the options turn off a
/// pass that is unknown or needed.
Lowering lower(const LoweringJob& job);

/// Runs only the pass of that name, whatever the options say of it.
Stage run_pass(std::string_view name, const LoweringJob& job);

}  // namespace spanlight
