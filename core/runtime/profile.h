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
  Backend backend = kNative;
  std::vector<NodeId> nodes;
  /// The spans of all its nodes, its anchor's first.
  std::vector<SpanId> spans;
  /// The fractions add up to 1; see `share_by_work`.
  std::vector<Share> shares;
  int64_t flops = 0;
  /// Read and written.
  int64_t bytes = 0;
  /// Per run of the model: a kernel in a loop adds up its rounds.
  double median_ms = 0;
  double p90_ms = 0;
  /// From the first quartile to the third.
  double spread_ms = 0;
  /// The label of each of its nodes.
  std::vector<std::string> ops;
  /// `f32[1,64,56,56]`, without the layout.
  std::vector<std::string> operand_types;
  std::vector<std::string> result_types;
  /// How often it ran in a run, on average: more than once in a loop, and less in a branch not always taken.
  double rounds = 1;
  /// What it really computes in, as `precision_of` gives it.
  std::string precision;
  /// What its products multiply with: `fma`, `vnni`, or a library's name. Empty where it has none.
  std::string instructions;
};

/// FLOPs and bytes a second, or 0 where the kernel took no time.
double flops_rate(const KernelProfile& kernel);
double bytes_rate(const KernelProfile& kernel);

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

/// One turn of a kernel or copy.
struct TimelineEvent {
  bool is_copy = false;
  /// In the report's copies or kernels.
  uint32_t index = 0;
  /// From the start of the run.
  double start_ms = 0;
  double length_ms = 0;
  /// What must be intact in the arena meanwhile, on all devices.
  int64_t arena_bytes = 0;
};

/// The profiled run whose time is nearest the median.
struct Timeline {
  double length_ms = 0;
  /// In the order they ran.
  std::vector<TimelineEvent> events;
  /// How many more followed. Only a long loop has more than are kept.
  int64_t left_out = 0;
};

/// A scope's time with all that lies within it, under a name that outlasts ids.
struct LayerTime {
  std::string path;
  /// Index among the layers. The first is the model, and its own parent.
  uint32_t parent = 0;
  double median_ms = 0;
  /// The kernels' spreads, shared like their times.
  double spread_ms = 0;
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
  /// The untimed first run; 0 where there was none.
  double warm_up_ms = 0;
  /// Medians of what a profiled run spent in copies, and in neither a kernel nor a copy.
  double copies_ms = 0;
  double outside_ms = 0;
  Timeline timeline;
  /// Only in a report that `summarised` made.
  std::vector<LayerTime> layers;
};

/// Shares a kernel among the homes of its nodes, in proportion to their arithmetic, where moving an element
/// counts as one operation.
std::vector<Share> share_by_work(const Graph& graph, const std::vector<NodeId>& nodes);

/// Milliseconds by id, each with all that lies within it. The root has the sum of the kernels.
std::vector<double> time_by_scope(const Origins& origins, const RunReport& report);
std::vector<double> time_by_call(const Origins& origins, const RunReport& report);

/// Each scope that took time, parents first.
std::vector<LayerTime> layer_times(const Origins& origins, const RunReport& report);
/// The report with its layers in place of all that holds an id, so that it can be kept beyond the model.
RunReport summarised(const Origins& origins, const RunReport& report);

/// Interpolates between neighbours. 0 where there are no samples.
double quantile(std::vector<double> samples, double fraction);
/// From the first quartile to the third.
double spread(const std::vector<double>& samples);

}  // namespace spanlight
