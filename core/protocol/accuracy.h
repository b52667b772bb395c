// What a model's rules and dtypes cost in accuracy, against the same model in float32 or another file.
//
// Every number here is finite: an error stops at kWorstError, and a ratio in decibels at ±kMostDecibels.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/graph.h"
#include "core/options/options.h"

namespace spanlight {

/// The error of what is infinite or NaN where the reference is finite.
inline constexpr double kWorstError = 1e10;
/// The ratio of what equals the reference. Its negative is that of kWorstError.
inline constexpr double kMostDecibels = 200;

struct OutlierChannel {
  int64_t channel = 0;
  double max_abs = 0;
};

/// The values of one tensor, in the sample that makes them largest.
struct Distribution {
  int64_t sample = 0;
  /// Counts of the finite elements in equal bins from `low` to `high`: the model's, and the reference's.
  double low = 0;
  double high = 0;
  std::vector<int64_t> counts;
  std::vector<int64_t> reference_counts;
  int64_t channel_axis = 0;
  int64_t channels = 0;
  /// The reference's largest magnitude in each run of `channels_per_peak` channels.
  std::vector<double> peaks;
  int64_t channels_per_peak = 1;
  /// The median of the channels' largest magnitudes.
  double typical_peak = 0;
  /// The channels that reach far beyond that, the furthest first. Only the first few of `outlier_count`.
  std::vector<OutlierChannel> outliers;
  int64_t outlier_count = 0;
};

/// One result of one kernel against the reference's, over all samples.
struct LayerAccuracy {
  /// The kernel's Group in the final stage, and its nodes.
  std::string kernel;
  std::vector<NodeId> nodes;
  /// The spans of all those nodes. The first is the layer to name.
  std::vector<SpanId> spans;
  /// What the reference calls the layer.
  std::string reference_layer;
  /// What the kernel computes in, and how it stores its result.
  std::string precision;
  TensorType type;
  /// With all that earlier layers have added.
  double sqnr_db = kMostDecibels;
  /// Against the reference on the operands that the kernel got. Absent where those leave nothing finite.
  std::optional<double> own_sqnr_db;
  /// Of the finite elements, without a mask's.
  double max_abs = 0;
  double reference_max_abs = 0;
  /// The largest magnitude that the dtype holds, or that its codes stand for.
  double dtype_max = 0;
  /// Without those that a mask puts there on purpose.
  int64_t infinite = 0;
  int64_t nans = 0;
  Distribution distribution;
  /// The layer whose result it reads; of several, the one with the furthest outliers.
  std::optional<size_t> operand;
  /// Where that is an input of the model, its index.
  std::optional<size_t> operand_input;
};

struct OutputAccuracy {
  std::string name;
  /// The root mean square of the difference from the reference, over the reference's own. For integers, the
  /// share of the elements that differ.
  double error = 0;
  bool is_float = true;
  /// The share of its rows whose largest element is at the reference's place. Absent where it has no rows.
  std::optional<double> top1_agreement;
};

/// The first place where a number becomes too large for its dtype.
struct Overflow {
  SpanId span;
  /// The first of the layers that shows it. Absent where none does.
  std::optional<size_t> layer;
  int64_t sample = 0;
  /// The glob of a float32 rule that keeps the value wide. Empty where none is known to.
  std::string remedy_glob;
};

struct AccuracyReport {
  /// `float32`, or the other file's name.
  std::string reference;
  int64_t samples = 0;
  /// That of the worst float output, or where there is none, of the worst output.
  double error = 0;
  /// That of the first output that has one.
  std::optional<double> top1_agreement;
  std::vector<OutputAccuracy> outputs;
  /// In the order they run.
  std::vector<LayerAccuracy> layers;
  /// One for each of the model's inputs, without counts where it holds no floats.
  std::vector<Distribution> inputs;
  std::optional<Overflow> first_overflow;
  /// The layer that overflows first, or else the one with the most noise of its own. Absent where all agree.
  std::optional<size_t> worst_layer;
  /// The finding, in a few sentences.
  std::string summary;
  std::vector<std::string> notes;
};

struct AccuracyRequest {
  using Answer = AccuracyReport;
  static constexpr const char* kName = "accuracy";
  ModelOptions model;
  /// The reference, which runs on the model's inputs. Absent for the model itself in float32.
  std::optional<ModelOptions> other;
  int threads = 0;
};

}  // namespace spanlight
