// The times of a run, and how they are shared among layers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/ir/graph.h"
#include "core/runtime/device_peaks.h"
#include "core/runtime/memory_use.h"
#include "core/runtime/prediction.h"

namespace spanlight {

/// A part of a kernel's time, charged to one span.
struct Share {
  SpanId span;
  double fraction = 0;
};

/// What keeps a kernel from being faster.
enum class Bound : uint8_t {
  /// Its device's peaks are not known.
  Unknown,
  Compute,
  Memory,
  /// It has so little to do that starting it matters more than either peak.
  Latency,
};

/// `compute`, `memory`, `latency`, or nothing.
std::string to_string(Bound bound);

/// What a kernel's floor and the gain of a remedy are estimated from, for one round.
struct KernelWork {
  /// `matmul`, `convolution`, `attention`, `layout` for a transposition alone, `copy` for any other kernel
  /// that only moves elements, `fallback` for an op that only LibTorch has, or else its chief op.
  std::string kind;
  /// Of its products, on the multipliers and as papers count them. Winograd's methods make them differ.
  int64_t product_flops = 0;
  int64_t direct_flops = 0;
  /// The numbers in those products' weights, as the model has them.
  int64_t weight_elements = 0;
  /// Of its bytes, those of the model's inputs and outputs.
  int64_t io_bytes = 0;
  /// The `arithmetic_cost` of its other ops.
  double other_cost = 0;
  /// Whether its ops are all elementwise or only move elements, so that they could be part of another kernel.
  bool is_map = false;
};

struct KernelProfile {
  /// The name of its Group in the final stage.
  std::string name;
  std::string device;
  Backend backend = kNative;
  std::vector<NodeId> nodes;
  /// The spans of all its nodes, its anchor's first.
  std::vector<SpanId> spans;
  /// The fractions add up to 1; see `share_by_cost`.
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
  /// The part of `bytes` that is the same on every run.
  int64_t weight_bytes = 0;
  /// The most tasks that it offered the threads at once. 0 where a library or a GPU runs it.
  int64_t tasks = 0;
  KernelWork work;
  /// The least time that its device's peaks allow, and what sets that; see core/analysis/floors.h.
  double floor_ms = 0;
  Bound bound = Bound::Unknown;
};

/// The span that names a kernel: its anchor's, or in a map the one with most of its time.
SpanId chief_span(const KernelProfile& kernel);

/// Whether it trades multiplications for additions, as core/ops/pairing.h says.
bool pairs_terms(const KernelProfile& kernel);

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
  /// The home of the op whose result it copies.
  SpanId source;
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
  /// See `Estimates`.
  bool is_estimate = false;
};

/// One layer's own part of a kernel that several layers share.
struct FusedPart {
  /// Index among the layers.
  uint32_t layer = 0;
  double median_ms = 0;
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
  std::vector<std::vector<FusedPart>> fused_kernels;
  /// Why the times may not hold, each in a clause. Empty for a steady run.
  std::vector<std::string> disturbances;
  MemoryBytes memory;
  /// Tells the model's file from another of the same name; see `file_digest`.
  std::string file_digest;
  /// Of the host and of each device in use. Empty unless profiled.
  std::vector<DevicePeaks> peaks;
  /// As `WorkerMachine::name` gives it. Empty for the user's own.
  std::string machine;
  /// One for each output whose labels or tokens the file names.
  std::vector<Prediction> predictions;

  bool is_steady() const { return disturbances.empty(); }
};

/// Two rule sets whose runs took turns, so that whatever else the machine did slowed both alike.
struct AlternatedRuns {
  RunReport baseline;
  RunReport report;
};

/// Shares a kernel among the homes of its nodes, in proportion to their `estimated_cost`.
std::vector<Share> share_by_cost(const Graph& graph, const std::vector<NodeId>& nodes);

/// Only whole kernels are measured. Where some ops have a part of a kernel, the smaller of that part and the
/// rest is in doubt.
double doubtful_time(double part_ms, double kernel_ms);
/// Whether enough of a time is in doubt to show in its digits.
bool is_estimate(double time_ms, double doubtful_ms);

/// By id, whether a time rests on shares of fused kernels. A convolution hardly does for the ReLU that is
/// fused to it, and the ReLU does wholly.
struct Estimates {
  std::vector<bool> by_span;
  std::vector<bool> by_scope;
  std::vector<bool> by_call;

  Estimates(const Origins& origins, const RunReport& report);
};

/// The sum of the medians of a profile's parts. On a busy machine it is nearer the truth than the run's own.
double accounted_ms(const RunReport& report);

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
