// The search has three parts:
//
// 1. Each precision runs on the whole model, whatever the budget. That gives each layer's time in it.
// 2. While there is time, so do other devices and backends. The layers of a precision that is fast but too
//    noisy are halved again and again, and each half tried alone, to find those that cause the error.
//    Whenever the estimates promise a faster mix, it is measured whole, with its conversions and copies.
// 3. The leader runs on all samples, and then in turn with the baseline and the best single settings.
#include "app/tune/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "app/tune/rule_writer.h"
#include "app/tune/trials.h"
#include "core/support/error.h"
#include "core/tune/tune_wording.h"
#include "core/tune/tuned_rules.h"

namespace spanlight::tuning {
namespace {

/// Those that gain most come first, for a search that is stopped early.
constexpr std::array kPrecisionsByPromise{Precision::Saved,   Precision::Int8, Precision::BFloat16,
                                          Precision::Float32, Precision::Tf32, Precision::Float16,
                                          Precision::W8,      Precision::W4};
/// The passes that choose a kernel's algorithm by an estimate.
constexpr std::array kKernelPasses{"use_winograd", "pair_terms", "chain_kernels", "scale_filters",
                                   "join_projections"};

// Parts of the leader's time.
constexpr double kFirstSwitchShare = 0.003;
constexpr double kLeastPromisedGain = 0.015;
/// What a rule must gain to be worth reading.
constexpr double kRuleShare = 0.01;
constexpr double kLeastGainOfPass = 0.03;
/// A device that takes so many times the leader's time in its first precision gets no other.
constexpr double kHopelessRatio = 8;

/// The part of the budget after which backends and passes have their turn.
constexpr double kFirstRefiningShare = 0.65;
constexpr double kLastRefiningShare = 0.95;
constexpr int kMixesInARow = 3;
constexpr int kSwitchPrices = 6;
/// Where one half has less of a part's noise, the other has the rest, and needs no trial.
constexpr double kQuietHalfShare = 0.1;
constexpr double kMostNoiseCorrection = 4;
constexpr double kOverrunWorthANote = 1.15;

struct WrittenMix {
  Proposal proposal;
  std::vector<TunedRule> rules;
};

class Search {
 public:
  Search(Bench& bench, const TuneRequest& request, const Listener& listener, std::vector<std::string> notes)
      : bench_(bench),
        request_(request),
        listener_(listener),
        writer_(bench.origins(), bench.layers(), request),
        trials_(bench, request),
        notes_(std::move(notes)) {}

  TuneReport run() {
    note_samples();
    publish();
    try_precisions();
    // Rules without any error tell nothing of how the other samples differ.
    for (auto next = trials_.next_to_confirm(); next && trials_[*next].searched.error > 0;
         next = trials_.next_to_confirm())
      confirm(*next);
    if (trials_.leader() && estimates_) improve();
    confirm_leader();
    if (!trials_.leader()) fail_as_unreachable();
    listener_.on_activity("Timing the finalists in turn");
    trials_.hold_final();
    if (bench_.seconds() > (kOverrunWorthANote * request_.seconds) + 1) {
      notes_.push_back(
          cat("The search took ", fixed(bench_.seconds(), 0),
              " s, since it tries each single precision and confirms the winner whatever the budget."));
    }
    return report();
  }

 private:
  bool searches(std::string_view kind) const {
    return request_.searches.empty() || std::ranges::count(request_.searches, kind) > 0;
  }

  bool has_time(double share = 1) const {
    return bench_.seconds() + trials_.seconds_to_finish() < share * request_.seconds;
  }

  /// The same, and notes what is left out where there is none.
  bool has_time_for(const std::string& what) {
    if (!has_time() && std::ranges::count(untried_, what) == 0) untried_.push_back(what);
    return has_time();
  }

  double leader_ms() const { return trials_[trials_.leader().value_or(0)].timing.quiet_ms; }

  TuneReport report() const {
    TuneReport report = trials_.report();
    report.notes = notes_;
    if (!untried_.empty())
      report.notes.push_back(cat("There was no time to try ", join(untried_, ", "), '.'));
    return report;
  }

  void publish() const { listener_.on_report(report()); }

  void note_samples() {
    const SamplePlan& samples = trials_.samples();
    if (samples.all > 1 && samples.calibrating == samples.all)
      notes_.emplace_back("No sample is held out, which flatters the error. With eight or more, some are.");
    if (bench_.layers().empty())
      notes_.emplace_back("The model has no matrix product or convolution that a rule could change.");
  }

  /// Rules that cannot run, as for lack of memory, cost only their own trial.
  std::optional<size_t> attempt(const std::vector<TunedRule>& rules, bool is_mix,
                                std::optional<size_t> origin = {}) {
    try {
      const size_t known = trials_.size();
      const size_t trial = trials_.run(rules, is_mix, origin);
      if (trial >= known) publish();
      return trial;
    } catch (const Error& error) {
      notes_.push_back(cat(flags_text(rules), " could not run. ", error.what()));
      return std::nullopt;
    }
  }

  void confirm(size_t trial) {
    listener_.on_activity("Confirming on all samples");
    trials_.confirm(trial);
    publish();
  }

  void confirm_leader() {
    while (const std::optional<size_t> next = trials_.next_to_confirm()) confirm(*next);
  }

  /// Absent where it cannot run, or comes to the same as an earlier setting.
  std::optional<Uniform> try_uniform(const Setting& setting) {
    const std::vector<TunedRule> rules = writer_.for_uniform(setting);
    std::vector<std::string> values;
    for (const TunedRule& rule : rules) {
      if (rule.reason.empty()) values.push_back(rule.value);
    }
    if (!values.empty()) listener_.on_activity("Trying " + join(values, " and "));
    const std::optional<size_t> index = attempt(rules, false);
    if (!index) return std::nullopt;
    const auto [entry, is_new] = uniform_settings_.try_emplace(*index, setting);
    if (setting.precision == Precision::Float32 && entry->second.precision == Precision::Saved)
      writer_.note_that_saved_is_float32();
    const Trial& trial = trials_[*index];
    if (!is_new) return std::nullopt;
    return Uniform{setting, trial.outline.forms, trial.timing, trial.searched.error};
  }

  std::vector<Precision> precisions() const {
    if (!searches("precision")) return {writer_.given_setting().precision};
    return {kPrecisionsByPromise.begin(), kPrecisionsByPromise.end()};
  }

  void try_precisions() {
    std::vector<Uniform> uniforms;
    Setting setting = writer_.given_setting();
    for (const Precision precision : precisions()) {
      setting.precision = precision;
      if (std::optional<Uniform> uniform = try_uniform(setting)) uniforms.push_back(*std::move(uniform));
    }
    if (!uniforms.empty() && !bench_.layers().empty())
      estimates_.emplace(bench_.layers(), std::move(uniforms));
  }

  void improve() {
    if (searches("device") && has_time_for("other devices")) try_devices();
    try_mixes();
    refine(kFirstRefiningShare);
    if (searches("backend")) try_backends();
    if (searches("kernels")) try_kernel_passes();
    refine(kLastRefiningShare);
    if (estimates_->next_split(trials_.search_limit(), leader_ms())) untried_.emplace_back("finer mixes");
    // A mix that fails on the other samples tightens the limit, under which there may be a new one.
    for (auto next = trials_.next_to_confirm(); next && has_time(); next = trials_.next_to_confirm()) {
      confirm(*next);
      if (trials_.leader() != next) try_mixes();
    }
  }

  void try_devices() {
    for (const VirtualDevice& device : bench_.devices(notes_)) {
      if (device.is_same_hardware(writer_.given_setting().device)) continue;
      for (const Precision precision : precisions()) {
        if (!has_time_for(to_string(device) + " in each precision")) return;
        const size_t notes = notes_.size();
        const std::optional<Uniform> uniform = try_uniform({device, kNative, precision});
        if (uniform) estimates_->add(*uniform);
        const bool has_failed = notes_.size() > notes;
        if (has_failed || (uniform && uniform->timing.quiet_ms > kHopelessRatio * leader_ms())) break;
      }
    }
  }

  /// Those of the fastest single setting that is within the error, and of the faster one that misses it
  /// least.
  std::set<Precision> precisions_in_play() const {
    std::vector<Uniform> by_time = estimates_->uniforms();
    std::ranges::sort(by_time, {}, [](const Uniform& uniform) { return uniform.timing.quiet_ms; });
    const auto within = std::ranges::find_if(
        by_time, [&](const Uniform& uniform) { return uniform.error <= trials_.search_limit(); });
    std::set<Precision> chosen;
    if (within != by_time.end()) chosen.insert(within->setting.precision);
    if (within != by_time.begin())
      chosen.insert(
          std::ranges::min_element(by_time.begin(), within, {}, &Uniform::error)->setting.precision);
    return chosen;
  }

  /// Only the host has a choice of backends.
  void try_backends() {
    const auto is_on_host = [](const Uniform& uniform) { return uniform.setting.device.is_host(); };
    if (std::ranges::none_of(estimates_->uniforms(), is_on_host)) return;
    for (const Precision precision : precisions_in_play()) {
      for (const Backend backend : bench_.backends()) {
        const Setting setting{VirtualDevice::host(), backend, precision};
        const bool is_known = std::ranges::count(estimates_->uniforms(), setting, &Uniform::setting) > 0;
        if (is_known || !has_time_for(to_string(backend))) continue;
        if (std::optional<Uniform> uniform = try_uniform(setting)) estimates_->add(*std::move(uniform));
      }
    }
    try_mixes();
  }

  void try_kernel_passes() {
    for (const char* pass : kKernelPasses) {
      const std::optional<size_t> leader = trials_.leader();
      if (!leader || !has_time_for("other kernels")) return;
      listener_.on_activity("Trying other kernels");
      std::vector<TunedRule> rules = trials_[*leader].rules;
      rules.push_back({"disabled_passes", pass});
      const double before_ms = leader_ms();
      const std::optional<size_t> trial = attempt(rules, true, leader);
      if (trial && leader_ms() < (1 - kLeastGainOfPass) * before_ms)
        pass_rules_.push_back(*std::ranges::find(trials_[*trial].rules, pass, &TunedRule::value));
    }
  }

  double noise_alone(size_t uniform, const NoiseShares::Part& part) {
    return estimates_->noise_of(trials_.probe(writer_.for_probe(*estimates_, uniform, part)));
  }

  void refine(double share) {
    while (has_time(share)) {
      const std::optional<Split> split = estimates_->next_split(trials_.search_limit(), leader_ms());
      if (!split) return;
      const auto& [uniform, whole, middle] = *split;
      listener_.on_activity(
          cat("Finding the layers that ", estimates_->uniforms()[uniform].setting.precision, " hurts"));
      try {
        const double first = noise_alone(uniform, {whole.begin, middle});
        const bool is_quiet = first < kQuietHalfShare * whole.noise;
        estimates_->take(*split, first,
                         is_quiet ? whole.noise - first : noise_alone(uniform, {middle, whole.end}));
      } catch (const Error& error) {
        notes_.push_back(cat("Some layers could not be tried alone. ", error.what()));
        return;
      }
      try_mixes();
    }
  }

  /// A dearer switch gives fewer rules, so several prices are tried.
  std::optional<WrittenMix> next_mix() const {
    const double most_noise = estimates_->noise_of(trials_.search_limit()) / noise_correction_;
    const auto cost_of = [this](const WrittenMix& mix) {
      return mix.proposal.ms + (kRuleShare * leader_ms() * static_cast<double>(mix.rules.size()));
    };
    std::optional<WrittenMix> best;
    for (int doubling = 0; doubling < kSwitchPrices; ++doubling) {
      const std::optional<Proposal> proposal =
          estimates_->propose(most_noise, std::ldexp(switch_share_, doubling) * leader_ms());
      auto rules = proposal ? writer_.for_mix(*estimates_, proposal->choices) : std::nullopt;
      if (!rules) continue;
      WrittenMix mix{*proposal, *std::move(rules)};
      if (!best || cost_of(mix) < cost_of(*best)) best = std::move(mix);
    }
    return best;
  }

  /// What the estimates said of the leader, which is the fairer thing to hold another estimate against.
  double leader_estimate_ms() const {
    const size_t leader = trials_.leader().value_or(0);
    const std::vector<double>& layers_ms = trials_[leader].timing.layers_ms;
    const auto promised = promised_ms_.find(leader);
    return promised != promised_ms_.end() ? promised->second
                                          : std::accumulate(layers_ms.begin(), layers_ms.end(), 0.0);
  }

  void try_mixes() {
    for (int count = 0; count < kMixesInARow && has_time(); ++count) {
      auto mix = next_mix();
      if (!mix) return;
      auto& [proposal, rules] = *mix;
      const bool is_promising = proposal.ms < (1 - kLeastPromisedGain) * leader_estimate_ms();
      if (!is_promising || !proposed_.insert(proposal.choices).second) return;
      listener_.on_activity("Trying a mix");
      rules.insert(rules.end(), pass_rules_.begin(), pass_rules_.end());
      const double before_ms = leader_ms();
      const std::optional<size_t> index = attempt(rules, true);
      if (!index) return;
      promised_ms_.try_emplace(*index, proposal.ms);
      learn_from(trials_[*index], proposal, before_ms);
    }
  }

  void learn_from(const Trial& trial, const Proposal& proposal, double leader_before_ms) {
    constexpr double kSafety = 1.04;
    if (proposal.noise > 0) {
      noise_correction_ = std::clamp(kSafety * estimates_->noise_of(trial.searched.error) / proposal.noise,
                                     1 / kMostNoiseCorrection, kMostNoiseCorrection);
    }
    if (trial.timing.quiet_ms > leader_before_ms)
      switch_share_ = std::min(1.5 * switch_share_, 8 * kFirstSwitchShare);
  }

  [[noreturn]] void fail_as_unreachable() const {
    const TuneReport all = report();
    const auto worst_error = [](const TunePoint& point) {
      return std::max(point.error, point.held_out_error.value_or(0));
    };
    const TunePoint nearest = std::ranges::min(all.points, {}, worst_error);
    const bool has_given_rules = std::ranges::any_of(nearest.rules, [](const TunedRule& rule) {
      return rule.option == "precisions" && rule.reason == kGivenReason;
    });
    fail("No rules keep the error within ", tuned_error_text(request_.max_error), ": the least is ",
         tuned_error_text(worst_error(nearest)),
         nearest.rules.empty() ? ", without any rule" : ", with " + flags_text(nearest.rules),
         has_given_rules ? ". The precisions that you gave stay, so drop those or allow more."
                         : ". `spanlight accuracy` shows where the model as it is parts from float32.");
  }

  Bench& bench_;
  const TuneRequest& request_;
  const Listener& listener_;
  RuleWriter writer_;
  Trials trials_;
  std::vector<std::string> notes_;
  std::vector<std::string> untried_;
  /// By trial, the first setting that gave it.
  std::map<size_t, Setting> uniform_settings_;
  /// Absent where there is no layer to mix.
  std::optional<LayerEstimates> estimates_;
  std::set<std::vector<size_t>> proposed_;
  /// By trial.
  std::map<size_t, double> promised_ms_;
  /// The passes that are better left out.
  std::vector<TunedRule> pass_rules_;
  /// The last mix's noise over its estimate.
  double noise_correction_ = 1;
  double switch_share_ = kFirstSwitchShare;
};

}  // namespace

TuneReport search(Bench& bench, const TuneRequest& request, const Listener& listener,
                  std::vector<std::string> notes) {
  listener.on_activity("Measuring the baseline");
  return Search(bench, request, listener, std::move(notes)).run();
}

}  // namespace spanlight::tuning
