// The sets of rules that a search has measured, and the choice of the best among them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "app/tune/bench.h"
#include "core/protocol/tune.h"

namespace spanlight::tuning {

/// Which samples do what. They are used from the first on.
struct SamplePlan {
  /// Every trial runs on these.
  size_t searched = 1;
  /// These calibrate. The others are held out.
  size_t calibrating = 1;
  size_t all = 1;
};

struct Trial {
  std::vector<TunedRule> rules;
  /// As the bench is given them.
  ModelOptions options;
  Outline outline;
  /// Whether the search has put it together, where otherwise it is one setting or the baseline.
  bool is_mix = false;
  Deviation searched;
  /// On all samples.
  std::optional<Deviations> confirmed;
  /// It ran in turn with the leader, and is scaled as if the machine were as fast as for the baseline.
  Timing timing;
  /// In turn with the other finalists.
  std::optional<Timing> final_timing;
};

class Trials {
 public:
  /// Measures the baseline, which is the first trial.
  Trials(Bench& bench, const TuneRequest& request);

  const Trial& operator[](size_t trial) const { return trials_[trial]; }
  size_t size() const { return trials_.size(); }
  const SamplePlan& samples() const { return samples_; }

  /// Rules that give the program of an earlier trial are that trial, and do not run. Where they add one rule
  /// to those of an `origin`, its reason is the gain over that. Any other without a reason gets the whole
  /// run's gain.
  size_t run(std::vector<TunedRule> rules, bool is_mix, std::optional<size_t> origin);
  /// Measures only the error, and keeps no trial.
  double probe(const std::vector<TunedRule>& rules);

  /// The fastest that is within the error, as far as that is known.
  std::optional<size_t> leader() const;
  /// The most that a mix may have on the searched samples, given how the others have differed from those.
  double search_limit() const { return request_.max_error / margin_; }
  /// The fastest that may be within the error, unless it has run on all samples.
  std::optional<size_t> next_to_confirm() const;
  /// Runs it on all samples, and says whether it is within the error.
  bool confirm(size_t index);

  /// What confirming the leader and the final would take.
  double seconds_to_finish() const;
  /// Times the leader, which must be confirmed, in turn with its rivals, and settles the best.
  void hold_final();

  /// Without its notes.
  TuneReport report() const;

 private:
  ModelOptions options_for(const std::vector<TunedRule>& rules) const;
  void measure_error(Trial& trial);
  size_t first_held_out(const Trial& trial) const;
  bool is_within(const Trial& trial) const;
  bool may_be_within(const Trial& trial) const;
  bool is_safe_single(const Trial& trial) const;
  std::optional<size_t> fastest(bool (Trials::*holds)(const Trial&) const) const;
  double timing_seconds(bool is_mix) const;
  int turns(int wanted) const;
  double final_seconds() const;
  std::vector<size_t> finalists() const;
  size_t winner_among(std::vector<size_t> finalists) const;
  TunePoint point_of(const Trial& trial) const;

  Bench& bench_;
  const TuneRequest& request_;
  SamplePlan samples_;
  std::vector<Trial> trials_;
  int64_t probes_ = 0;
  double margin_ = 1;
  double last_trial_seconds_ = 0;
  std::optional<size_t> winner_;
};

}  // namespace spanlight::tuning
