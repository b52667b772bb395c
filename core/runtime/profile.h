// The times of a run, and how they are shared among layers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight {

/// A part of a kernel's time, charged to one span.
struct Share {
  SpanId span;
  double fraction = 0;
};

struct KernelProfile {
  /// The name of its Group in the final stage.
  std::string name;
  std::string device;
  Backend backend = Backend::Native;
  std::vector<NodeId> nodes;
  /// The spans of all its nodes.
  std::vector<SpanId> spans;
  /// The fractions add up to 1; see `share_by_work`.
  std::vector<Share> shares;
  int64_t flops = 0;
  /// Read and written.
  int64_t bytes = 0;
  /// Per run of the model: a kernel in a loop adds up its rounds.
  double median_ms = 0;
  double p90_ms = 0;
};

/// A `device_copy` of the final stage.
struct CopyProfile {
  NodeId node;
  std::string from;
  std::string to;
  std::vector<SpanId> spans;
  int64_t bytes = 0;
  double median_ms = 0;
  double p90_ms = 0;
};

struct RunReport {
  /// Generating code, and then evaluating folded constants.
  double compile_ms = 0;
  double prepare_ms = 0;
  double median_ms = 0;
  /// Each timed run, without the warm-up.
  std::vector<double> runs_ms;
  int threads = 0;
  int64_t arena_bytes = 0;
  /// In the order they run. Empty unless profiled.
  std::vector<KernelProfile> kernels;
  /// Such as an input that was converted or seeded.
  std::vector<std::string> notes;
  /// Timed apart from the kernels, and charged to no layer.
  std::vector<CopyProfile> copies;
};

/// Shares a kernel among the homes of its nodes, in proportion to their arithmetic, where moving an element
/// counts as one operation.
std::vector<Share> share_by_work(const Graph& graph, const std::vector<NodeId>& nodes);

/// Milliseconds by id, each with all that lies within it. The root has the sum of the kernels.
std::vector<double> time_by_scope(const Origins& origins, const RunReport& report);
std::vector<double> time_by_call(const Origins& origins, const RunReport& report);

/// Interpolates between neighbours. 0 where there are no samples.
double quantile(std::vector<double> samples, double fraction);

}  // namespace spanlight
