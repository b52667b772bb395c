#include "app/tune/trials.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "app/tune/rule_writer.h"
#include "core/analysis/change.h"
#include "core/protocol/accuracy.h"
#include "core/support/quantities.h"
#include "core/support/text.h"
#include "core/tune/tune_wording.h"
#include "core/tune/tuned_rules.h"

namespace spanlight::tuning {
namespace {

constexpr size_t kFewestToHoldOut = 8;
constexpr size_t kMostCalibrating = 32;

// Parts of the budget: for the samples of one trial at the baseline's speed, its timing, and the final.
constexpr double kErrorShare = 0.008;
constexpr double kTimingShare = 0.004;
constexpr double kFinalShare = 0.07;
constexpr double kShortestTimingSeconds = 0.08;
constexpr double kShortestFinalSeconds = 0.4;
constexpr int kTrialTurns = 3;
constexpr int kFinalTurns = 8;
constexpr int kMostFinals = 3;
constexpr size_t kMostMixesInFinal = 3;
/// A model that takes longer gets half the turns.
constexpr double kLongRunMs = 500;

/// A single setting that is up to so far over the limit on a few samples may be within it on all.
constexpr double kNearMiss = 2;
/// A mix keeps this far from the limit, where it has not run on all samples.
constexpr double kLeastMargin = 1.03;
/// What rules that pass show of the other samples holds only loosely for other rules.
constexpr double kMostBorrowedMargin = 1.25;

/// Rules reach the final unless their time is so many times that of the best of their sort.
constexpr double kRivalRatio = 1.3;
constexpr double kUnsteadyRivalRatio = 2;

SamplePlan plan_samples(size_t all, const TuneRequest& request, double run_ms) {
  const size_t given = request.model.calibration_samples.value_or(0);
  const size_t usual = all < kFewestToHoldOut ? all : std::min(all / 2, kMostCalibrating);
  const size_t calibrating = given > 0 ? std::min(given, all) : usual;
  const double affordable = kErrorShare * request.seconds * 1000 / std::max(run_ms, 1e-3);
  return {std::min(std::max(static_cast<size_t>(affordable), size_t{2}), calibrating), calibrating, all};
}

void scale(Timing& timing, double factor) {
  for (double* time : {&timing.median_ms, &timing.quiet_ms, &timing.doubt_ms, &timing.copy_ms})
    *time *= factor;
  for (double& time : timing.layers_ms) time *= factor;
}

bool is_clearly_faster(double ms, double other_ms, double noise_ms = 0) {
  return ms < other_ms && Change{.before = other_ms, .after = ms, .noise = noise_ms}.is_significant();
}

/// A point that is within the error and faster than the best, on paper, has failed to confirm that.
void mark_frontier(TuneReport& report) {
  const auto counts = [&](const TunePoint& point) {
    return !report.best || point.error > report.max_error ||
           point.median_ms >= report.points[*report.best].median_ms;
  };
  for (TunePoint& point : report.points) {
    const auto outdoes = [&](const TunePoint& other) {
      const bool is_no_worse = other.median_ms <= point.median_ms && other.error <= point.error;
      return counts(other) && is_no_worse && (other.median_ms < point.median_ms || other.error < point.error);
    };
    point.is_on_frontier = counts(point) && std::ranges::none_of(report.points, outdoes);
  }
  if (report.best) report.points[*report.best].is_on_frontier = true;
}

}  // namespace

Trials::Trials(Bench& bench, const TuneRequest& request) : bench_(bench), request_(request) {
  Trial baseline{rules_of(request.model, kGivenReason), request.model, bench.outline(request.model)};
  baseline.timing = bench.time_in_turn({&request.model, 1}, timing_seconds(false), kTrialTurns).front();
  samples_ = plan_samples(bench.samples(), request, baseline.timing.quiet_ms);
  if (samples_.searched < samples_.all) margin_ = kLeastMargin;
  measure_error(baseline);
  trials_.push_back(std::move(baseline));
}

ModelOptions Trials::options_for(const std::vector<TunedRule>& rules) const {
  ModelOptions options = with_rules(request_.model, rules);
  if (samples_.calibrating < samples_.all) options.calibration_samples = samples_.calibrating;
  return options;
}

/// The baseline may be calibrated on all.
size_t Trials::first_held_out(const Trial& trial) const {
  const bool has_seen_all = trial.outline.is_calibrated && !trial.options.calibration_samples;
  return has_seen_all ? samples_.all : samples_.calibrating;
}

void Trials::measure_error(Trial& trial) {
  const Deviations deviations = bench_.deviations(trial.options, samples_.searched, samples_.searched);
  trial.searched = deviations.all;
  if (samples_.searched == samples_.all) trial.confirmed = deviations;
}

/// A single setting gets longer, since every mix rests on the times of its layers.
double Trials::timing_seconds(bool is_mix) const {
  return std::max(kTimingShare * request_.seconds, kShortestTimingSeconds) * (is_mix ? 1 : 2);
}

int Trials::turns(int wanted) const {
  return trials_.front().timing.quiet_ms > kLongRunMs ? (wanted + 1) / 2 : wanted;
}

size_t Trials::run(std::vector<TunedRule> rules, bool is_mix, std::optional<size_t> origin) {
  const double start = bench_.seconds();
  std::erase_if(rules, [](const TunedRule& rule) { return rule.option == "calibration_samples"; });
  Trial trial{.options = options_for(rules), .is_mix = is_mix};
  trial.outline = bench_.outline(trial.options);
  const auto earlier = std::ranges::find(trials_, trial.outline.identity,
                                         [](const Trial& other) { return other.outline.identity; });
  if (earlier != trials_.end()) return earlier - trials_.begin();
  measure_error(trial);

  const Trial& anchor = trials_[leader().value_or(0)];
  const std::vector<Timing> both = bench_.time_in_turn(std::vector{anchor.options, trial.options},
                                                       timing_seconds(is_mix), turns(kTrialTurns));
  trial.timing = both.back();
  scale(trial.timing, anchor.timing.quiet_ms / both.front().quiet_ms);

  if (origin) {
    rules.back().reason = cat("In the search, it made the whole run ",
                              speed_text(trials_[*origin].timing.quiet_ms, trial.timing.quiet_ms), '.');
  }
  if (trial.outline.is_calibrated && trial.options.calibration_samples) {
    rules.push_back(
        {"calibration_samples", cat(samples_.calibrating),
         cat("It holds ", plural(static_cast<int64_t>(samples_.all - samples_.calibrating), "sample"),
             " out, to judge the result.")});
  }
  trial.rules = std::move(rules);
  trials_.push_back(std::move(trial));
  last_trial_seconds_ = bench_.seconds() - start;
  return trials_.size() - 1;
}

double Trials::probe(const std::vector<TunedRule>& rules) {
  ++probes_;
  return bench_.deviations(options_for(rules), samples_.searched, samples_.searched).all.error;
}

/// Rules that no sample has shaped are judged by all samples alike.
bool Trials::is_within(const Trial& trial) const {
  const double limit = request_.max_error;
  if (!trial.confirmed) return trial.searched.error <= (trial.is_mix ? search_limit() : limit);
  const auto& [all, held_out] = *trial.confirmed;
  const bool is_shaped = trial.is_mix || trial.outline.is_calibrated;
  return all.error <= limit && !(is_shaped && held_out && held_out->error > limit);
}

bool Trials::may_be_within(const Trial& trial) const {
  return is_within(trial) ||
         (!trial.confirmed && !trial.is_mix && trial.searched.error <= kNearMiss * request_.max_error);
}

bool Trials::is_safe_single(const Trial& trial) const {
  return !trial.is_mix && is_within(trial) && (trial.confirmed || trial.searched.error == 0);
}

std::optional<size_t> Trials::fastest(bool (Trials::*holds)(const Trial&) const) const {
  std::optional<size_t> found;
  for (size_t index = 0; index < trials_.size(); ++index) {
    const bool is_faster = !found || trials_[index].timing.quiet_ms < trials_[*found].timing.quiet_ms;
    if (is_faster && (this->*holds)(trials_[index])) found = index;
  }
  return found;
}

std::optional<size_t> Trials::leader() const { return fastest(&Trials::is_within); }

std::optional<size_t> Trials::next_to_confirm() const {
  const std::optional<size_t> found = fastest(&Trials::may_be_within);
  return found && !trials_[*found].confirmed ? found : std::nullopt;
}

bool Trials::confirm(size_t index) {
  constexpr double kLeastTellingShare = 0.01;
  Trial& trial = trials_[index];
  if (trial.confirmed) return is_within(trial);
  const auto& [all, held_out] =
      trial.confirmed.emplace(bench_.deviations(trial.options, samples_.all, first_held_out(trial)));
  // An overflow says nothing of how other rules' errors grow with the samples.
  if (trial.searched.error > kLeastTellingShare * request_.max_error && all.error < kWorstError) {
    const double ratio = std::max(all.error, held_out.value_or(all).error) / trial.searched.error;
    margin_ =
        std::max(margin_, kLeastMargin * (is_within(trial) ? std::min(ratio, kMostBorrowedMargin) : ratio));
  }
  return is_within(trial);
}

double Trials::final_seconds() const {
  return std::max(kFinalShare * request_.seconds, kShortestFinalSeconds);
}

double Trials::seconds_to_finish() const {
  const double baseline_seconds = trials_.front().timing.median_ms / 1000;
  const double leader_seconds = trials_[leader().value_or(0)].timing.median_ms / 1000;
  const bool has_references =
      std::ranges::any_of(trials_, [](const Trial& trial) { return trial.confirmed.has_value(); });
  const double confirming =
      samples_.searched == samples_.all
          ? 0
          : static_cast<double>(samples_.all) * (leader_seconds + (has_references ? 0 : baseline_seconds));
  // A final commonly has the baseline, a single setting that is little faster, and three mixes. Loading them
  // takes about a trial's time.
  const double fewest_turns = turns(kFinalTurns) * ((2 * baseline_seconds) + (3 * leader_seconds));
  return confirming + std::max(final_seconds(), fewest_turns) + last_trial_seconds_;
}

std::vector<size_t> Trials::finalists() const {
  const auto time_of = [this](size_t index) { return trials_[index].timing.quiet_ms; };
  const bool is_steady =
      std::ranges::all_of(trials_, [](const Trial& trial) { return trial.timing.disturbances.empty(); });
  const double ratio = is_steady ? kRivalRatio : kUnsteadyRivalRatio;
  const size_t first = leader().value();
  // However fast a mix has seemed, it must beat the best single setting here.
  const size_t first_single = fastest(&Trials::is_safe_single).value_or(first);
  std::vector<size_t> by_time(trials_.size() - 1);
  std::iota(by_time.begin(), by_time.end(), 1);
  std::ranges::sort(by_time, {}, time_of);
  std::vector<size_t> chosen{0};
  size_t mixes = 0;
  size_t fewest_rules = SIZE_MAX;
  for (const size_t index : by_time) {
    const Trial& trial = trials_[index];
    if (time_of(index) > ratio * time_of(trial.is_mix ? first : first_single) || !may_be_within(trial))
      continue;
    const bool is_simpler = trial.rules.size() < fewest_rules;
    if (trial.is_mix && (!is_simpler || ++mixes > kMostMixesInFinal)) continue;
    fewest_rules = std::min(fewest_rules, trial.rules.size());
    chosen.push_back(index);
  }
  return chosen;
}

/// Of the single settings, the simplest that is not clearly slower than the fastest. A mix must then be
/// clearly faster than that, so the winner is never slower than any single setting by more than the noise.
size_t Trials::winner_among(std::vector<size_t> finalists) const {
  std::erase_if(finalists, [this](size_t index) { return !may_be_within(trials_[index]); });
  std::ranges::sort(finalists, {}, [this](size_t index) {
    const Trial& trial = trials_[index];
    return std::tuple(index != 0, trial.is_mix, trial.rules.size(), trial.searched.error);
  });
  const auto timing_of = [this](size_t index) -> const Timing& { return *trials_[index].final_timing; };
  const auto is_beaten = [&](size_t index) {
    return std::ranges::any_of(finalists, [&](size_t other) {
      return !trials_[other].is_mix &&
             is_clearly_faster(timing_of(other).quiet_ms, timing_of(index).quiet_ms);
    });
  };
  size_t winner = *std::ranges::find_if_not(finalists, is_beaten);
  for (const size_t index : finalists) {
    const Timing& own = timing_of(index);
    const Timing& other = timing_of(winner);
    const bool is_faster =
        is_clearly_faster(own.quiet_ms, other.quiet_ms, (own.doubt_ms + other.doubt_ms) / 2);
    if (trials_[index].is_mix && is_faster && own.median_ms < other.median_ms) winner = index;
  }
  return winner;
}

void Trials::hold_final() {
  const std::vector<size_t> chosen = finalists();
  std::vector<ModelOptions> rules;
  for (const size_t index : chosen) rules.push_back(trials_[index].options);
  for (int attempt = 0; attempt < kMostFinals; ++attempt) {
    const std::vector<Timing> timings = bench_.time_in_turn(rules, final_seconds(), turns(kFinalTurns));
    for (size_t place = 0; place < chosen.size(); ++place)
      trials_[chosen[place]].final_timing = timings[place];
    size_t winner = winner_among(chosen);
    while (!confirm(winner)) winner = winner_among(chosen);
    winner_ = winner;
    // A burst of other work can leave the medians at odds with the choice.
    const bool is_borne_out = trials_[winner].final_timing->median_ms <= timings.front().median_ms;
    if (is_borne_out || !is_within(trials_.front())) return;
  }
}

TunePoint Trials::point_of(const Trial& trial) const {
  const Trial& baseline = trials_.front();
  const double baseline_ms = baseline.final_timing.value_or(baseline.timing).median_ms;
  const Deviations deviations = trial.confirmed.value_or(Deviations{trial.searched});
  TunePoint point{.rules = trial.rules,
                  .median_ms = trial.final_timing
                                   ? trial.final_timing->median_ms
                                   : baseline_ms * trial.timing.quiet_ms / baseline.timing.quiet_ms,
                  .is_finalist = trial.final_timing.has_value(),
                  .error = deviations.all.error,
                  .samples = static_cast<int64_t>(trial.confirmed ? samples_.all : samples_.searched),
                  .top1_agreement = deviations.all.top1_agreement};
  int64_t changed = 0;
  for (size_t layer = 0; layer < trial.outline.forms.size(); ++layer)
    changed += trial.outline.forms[layer] != baseline.outline.forms[layer] ? 1 : 0;
  for (TunedRule& rule : point.rules) {
    if (rule.reason.empty())
      rule.reason =
          cat(plural(changed, "layer"), ": the whole run is ", speed_text(baseline_ms, point.median_ms), '.');
  }
  if (deviations.held_out) {
    point.held_out_error = deviations.held_out->error;
    point.held_out_agreement = deviations.held_out->top1_agreement;
  }
  return point;
}

TuneReport Trials::report() const {
  TuneReport report{.max_error = request_.max_error,
                    .best = winner_ ? winner_ : leader(),
                    .is_complete = winner_.has_value(),
                    .samples = static_cast<int64_t>(samples_.all),
                    .held_out = static_cast<int64_t>(samples_.all - samples_.calibrating),
                    .trials = std::ssize(trials_) + probes_,
                    .seconds = bench_.seconds()};
  for (const Trial& trial : trials_) report.points.push_back(point_of(trial));
  const bool is_baseline_as_good =
      report.best && is_within(trials_.front()) &&
      !is_clearly_faster(trials_[*report.best].timing.quiet_ms, trials_.front().timing.quiet_ms);
  if (!winner_ && is_baseline_as_good) report.best = 0;
  if (winner_) report.disturbances = trials_[*winner_].final_timing->disturbances;
  mark_frontier(report);
  return report;
}

}  // namespace spanlight::tuning
