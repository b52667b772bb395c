// The fastest rules within an error: the request and its answer.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/options/options.h"

namespace spanlight {

/// One value of an option that affects lowering.
struct TunedRule {
  /// The option's key in `option_table()`, and the value as the command line spells it.
  std::string option;
  std::string value;
  std::string reason;
};

/// One set of rules that was measured.
struct TunePoint {
  /// All of them, in order, with those that the user gave.
  std::vector<TunedRule> rules;
  /// Of a finalist, the median of its runs in turn with the other finalists. Any other point ran in turn with
  /// an earlier leader, and its time is scaled by the baseline's.
  double median_ms = 0;
  bool is_finalist = false;
  /// As in AccuracyReport, over the first `samples`.
  double error = 0;
  int64_t samples = 0;
  std::optional<double> top1_agreement;
  /// Over the samples that neither calibrated nor steered the search, once the point has run on them.
  std::optional<double> held_out_error;
  std::optional<double> held_out_agreement;
  /// Whether no other point is both faster and more exact.
  bool is_on_frontier = false;
};

/// It holds no ids and no paths, so a workspace can keep it.
struct TuneReport {
  double max_error = 0;
  /// The first is the baseline: the model under the rules that it came with.
  std::vector<TunePoint> points;
  /// Among the points. Absent while none is within the error.
  std::optional<uint32_t> best;
  /// False while the search goes on, and where it was stopped.
  bool is_complete = false;
  /// All that there are, and the last of them that are held out.
  int64_t samples = 0;
  int64_t held_out = 0;
  /// How many sets of rules have run, and in what time.
  int64_t trials = 0;
  double seconds = 0;
  int threads = 0;
  /// Why the finalists' times may not hold, each in a clause.
  std::vector<std::string> disturbances;
  /// What was left out, and what flatters the error.
  std::vector<std::string> notes;
};

/// As `Progress::partial_answer` holds it.
std::string encode(const TuneReport& report);
TuneReport decode_tune_report(const std::string& text);

inline constexpr std::array<std::string_view, 4> kTuneSearches{"precision", "backend", "device", "kernels"};

struct TuneRequest {
  using Answer = TuneReport;
  static constexpr const char* kName = "tune";
  /// Its rules are the baseline. Those for single layers stay, and win over the search's.
  ModelOptions model;
  double max_error = 0;
  double seconds = 60;
  int threads = 0;
  /// Some of kTuneSearches. Empty for all.
  std::vector<std::string> searches;
};

}  // namespace spanlight
