// Each cause in turn claims the kernels that it explains and no earlier one has. The user's own rules come
// first, since a kernel that should not be where it is needs no other explanation. The roofs come last.
#include "core/analysis/findings.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "core/analysis/floors.h"
#include "core/analysis/predictions.h"
#include "core/analysis/time_groups.h"
#include "core/passes/scope_rules.h"
#include "core/support/quantities.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

constexpr size_t kMostFindings = 5;
/// Of the run's time: the least that a finding is about, and the least gain that a comparison could show.
constexpr double kLeastShare = 0.02;
constexpr double kLeastGain = 0.03;
/// A shorter kernel would not gain by more threads, since calling them takes as long.
constexpr double kShortestWorthSharingMs = 0.02;
constexpr double kLeastUseOfThreads = 0.6;
constexpr double kLeastEfficiencyAtRoof = 0.4;

using KernelTest = std::function<bool(const KernelProfile&)>;

/// The sums of some kernels, over all their rounds.
struct Totals {
  int64_t count = 0;
  double time_ms = 0;
  double floor_ms = 0;
  double bytes = 0;
  double weight_bytes = 0;
  double product_flops = 0;
  /// Of the kernel that takes longest.
  const KernelProfile* slowest = nullptr;

  void add(const KernelProfile& kernel) {
    ++count;
    time_ms += kernel.median_ms;
    floor_ms += kernel.floor_ms;
    bytes += static_cast<double>(kernel.bytes) * kernel.rounds;
    weight_bytes += static_cast<double>(kernel.weight_bytes) * kernel.rounds;
    product_flops += static_cast<double>(kernel.work.product_flops) * kernel.rounds;
    if (slowest == nullptr || kernel.median_ms > slowest->median_ms) slowest = &kernel;
  }

  /// `3 kernels read`, `1 kernel reads`
  std::string subject(std::string_view noun, std::string_view verb) const {
    return cat(plural(count, noun), ' ', verb, count == 1 ? "s" : "");
  }
  std::string rate_text(double amount, std::string_view unit) const {
    return quantity_text(1000 * amount / time_ms, unit);
  }
  /// `at 24.4 GB/s against a measured peak of 31.0 GB/s`
  std::string efficiency_text(double amount, double peak, std::string_view unit) const {
    return cat("at ", rate_text(amount, unit), " against a measured peak of ", quantity_text(peak, unit));
  }
  double room_ms() const { return std::max(time_ms - practical_ms(floor_ms), 0.0); }
};

double use_of_threads(int64_t tasks, int64_t threads) {
  const int64_t rounds = (tasks + threads - 1) / threads;
  return static_cast<double>(tasks) / static_cast<double>(rounds * threads);
}

std::string layers_text(const std::string& glob) { return glob.empty() ? "the model" : glob; }

class Finder {
 public:
  Finder(const Origins& origins, const RunReport& profile, const ModelOptions& options)
      : origins_(origins),
        profile_(profile),
        options_(options),
        rules_(origins, options),
        between_runs_(bytes_between_runs(profile)),
        total_ms_(accounted_ms(profile)),
        is_claimed_(profile.kernels.size()) {}

  std::vector<Finding> find() {
    for (const PlacementRule& rule : options_.placements) find_placement(&rule);
    find_placement(nullptr);
    for (const OffloadRule& rule : options_.offloads) find_library(rule);
    find_fallbacks();
    find_unfused();
    find_moves();
    find_idle_threads();
    find_small_kernels();
    find_weights();
    find_arithmetic();
    find_other_ops();
    std::ranges::stable_sort(findings_, std::greater(), [](const Finding& finding) {
      return std::pair(finding.gain_ms, finding.time_ms);
    });
    findings_.resize(std::min(findings_.size(), kMostFindings));
    for (Finding& finding : findings_) locate(finding);
    return std::move(findings_);
  }

 private:
  struct Candidates : Totals {
    std::vector<size_t> kernels;
  };

  Candidates unclaimed(const KernelTest& holds) const {
    Candidates found;
    for (size_t index = 0; index < profile_.kernels.size(); ++index) {
      if (is_claimed_[index] || !holds(profile_.kernels[index])) continue;
      found.kernels.push_back(index);
      found.add(profile_.kernels[index]);
    }
    return found;
  }

  bool matters(double milliseconds) const { return milliseconds > kLeastShare * total_ms_; }
  /// For a pass of level 1.
  bool is_on(const char* pass) const {
    return options_.optimization > 0 && std::ranges::count(options_.disabled_passes, pass) == 0;
  }
  bool is_worth_trying(double gain_ms) const { return gain_ms > kLeastGain * total_ms_; }

  /// `finding.time_ms` is what it has beside its kernels.
  void claim(const Candidates& found, Finding finding) {
    for (const size_t index : found.kernels) is_claimed_[index] = true;
    finding.kernels = found.kernels;
    finding.time_ms += found.time_ms;
    if (!finding.edits.empty())
      finding.gain_ms = std::ranges::max_element(finding.edits, {}, &RuleEdit::gain_ms)->gain_ms;
    findings_.push_back(std::move(finding));
  }

  double native_ms(const Candidates& found, const DevicePeaks& peaks) const {
    double time = 0;
    for (const size_t index : found.kernels)
      time += predicted_native_ms(profile_.kernels[index], peaks, between_runs_);
    return time;
  }

  /// A GPU times its own work, so the host's waits for it lie outside all kernels. The host waits where it
  /// copies.
  double wait_for_copy_ms() const {
    return profile_.copies.empty() ? 0 : profile_.outside_ms / static_cast<double>(profile_.copies.size());
  }

  /// Weighs a rule against the default device or, where `rule` is null, the default device against the host.
  void find_placement(const PlacementRule* rule) {
    const VirtualDevice other = rule != nullptr ? options_.device : VirtualDevice::host();
    const DevicePeaks* peaks = find_peaks(profile_, to_string(other.completed_from(VirtualDevice::host())));
    if (peaks == nullptr) return;
    const auto is_placed = [&](SpanId span, const std::string& device) {
      return device != peaks->device && rules_.placement(span) == rule;
    };
    const Candidates found =
        unclaimed([&](const KernelProfile& kernel) { return is_placed(chief_span(kernel), kernel.device); });
    if (found.count == 0) return;
    double copies_ms = 0;
    double copied = 0;
    for (const CopyProfile& copy : profile_.copies) {
      if (!is_placed(copy.spans.front(), copy.to) && !is_placed(copy.source, copy.from)) continue;
      copies_ms += copy.median_ms + wait_for_copy_ms();
      copied += static_cast<double>(copy.bytes);
    }
    const double elsewhere_ms = native_ms(found, *peaks);
    const std::string glob = rule != nullptr ? rule->glob : "";
    RuleEdit edit = edit_to_device(options_, glob, other);
    edit.gain_ms = found.time_ms + copies_ms - elsewhere_ms;
    if (!is_worth_trying(edit.gain_ms)) return;
    const std::string& device = found.slowest->device;
    const bool is_for_copies = copies_ms > found.time_ms - elsewhere_ms;
    claim(found,
          {.kind = "placement",
           .title = is_for_copies ? cat("Copies cost more than ", device, " gains") : "Slower on " + device,
           .cause = cat("On ", device, ", ", layers_text(glob), " takes ", time_text(found.time_ms),
                        " and needs ", time_text(copies_ms, wait_for_copy_ms() > 0), " to copy ",
                        quantity_text(copied, "B"), " and wait for it, where on ", peaks->device,
                        " it would take ", time_text(elsewhere_ms, true), '.'),
           .time_ms = copies_ms,
           .edits = {std::move(edit)}});
  }

  void find_library(const OffloadRule& rule) {
    const DevicePeaks* host = find_peaks(profile_, to_string(VirtualDevice::host()));
    if (rule.backend == kNative || host == nullptr) return;
    const auto is_call = [&](const KernelProfile& kernel) {
      return kernel.backend == rule.backend && kernel.work.kind != "fallback" &&
             rules_.offload(chief_span(kernel)) == &rule;
    };
    // A library has its own layouts, so what changes one just before or after a call is part of its cost.
    const auto is_for_call = [&](const KernelProfile& kernel) {
      if (kernel.work.kind != "layout") return is_call(kernel);
      const size_t index = &kernel - profile_.kernels.data();
      return (index > 0 && is_call(profile_.kernels[index - 1])) ||
             (index + 1 < profile_.kernels.size() && is_call(profile_.kernels[index + 1]));
    };
    const Candidates calls = unclaimed(is_call);
    const Candidates found = unclaimed(is_for_call);
    const double generated_ms = native_ms(calls, *host);
    RuleEdit edit = edit_to_native(options_, rule.glob);
    edit.gain_ms = found.time_ms - generated_ms;
    if (!is_worth_trying(edit.gain_ms)) return;
    const std::string layouts =
        found.count > calls.count ? cat(", and its layouts ", time_text(found.time_ms - calls.time_ms)) : "";
    claim(found, {.kind = "library",
                  .title = cat("Slower in ", rule.backend),
                  .cause = cat(calls.subject("call", "take"), ' ', time_text(calls.time_ms), " in ",
                               rule.backend, layouts, ", where generated code for ", layers_text(rule.glob),
                               " would take ", time_text(generated_ms, true), '.'),
                  .edits = {std::move(edit)}});
  }

  void find_fallbacks() {
    const Candidates found =
        unclaimed([](const KernelProfile& kernel) { return kernel.work.kind == "fallback"; });
    if (!matters(found.time_ms)) return;
    claim(found,
          {.kind = "fallback",
           .title = "Falls back to LibTorch",
           .cause = cat(found.subject("call", "run"), " in LibTorch, ",
                        found.count > 1 ? "above all " : "namely ", found.slowest->ops.at(0),
                        ". Nothing fuses with such a call, and the model's problems say why it is one."),
           .gain_ms = found.room_ms()});
  }

  void find_unfused() {
    if (is_on("fuse")) return;
    const Candidates found = unclaimed(
        [](const KernelProfile& kernel) { return kernel.backend == kNative && kernel.work.is_map; });
    RuleEdit edit = edit_to_fuse(options_);
    edit.gain_ms = found.time_ms;
    if (!is_worth_trying(edit.gain_ms)) return;
    claim(found, {.kind = "unfused",
                  .title = "Fusion is off",
                  .cause = cat(found.subject("kernel", "move"), ' ', quantity_text(found.bytes, "B"),
                               " for ops that would otherwise be part of their neighbours."),
                  .edits = {std::move(edit)}});
  }

  void find_moves() {
    const Candidates layouts =
        unclaimed([](const KernelProfile& kernel) { return kernel.work.kind == "layout"; });
    if (matters(layouts.time_ms)) {
      claim(layouts, {.kind = "layout",
                      .title = "Changes of layout",
                      .cause = cat(layouts.subject("kernel", "move"), ' ', quantity_text(layouts.bytes, "B"),
                                   " only to put elements in the order that the next op reads."),
                      .gain_ms = layouts.time_ms});
    }
    const Candidates copies =
        unclaimed([](const KernelProfile& kernel) { return kernel.work.kind == "copy"; });
    if (!matters(copies.time_ms)) return;
    claim(copies, {.kind = "copy",
                   .title = "Copies that compute nothing",
                   .cause = cat(copies.subject("kernel", "move"), ' ', quantity_text(copies.bytes, "B"),
                                " at ", copies.rate_text(copies.bytes, "B/s"), ", and the slowest is ",
                                join(copies.slowest->ops, " + "), '.'),
                   .gain_ms = copies.time_ms});
  }

  void find_idle_threads() {
    const auto use = [&](const KernelProfile& kernel) {
      return use_of_threads(kernel.tasks, profile_.threads);
    };
    const Candidates found = unclaimed([&](const KernelProfile& kernel) {
      return kernel.tasks > 0 && kernel.median_ms > kShortestWorthSharingMs * kernel.rounds &&
             use(kernel) < kLeastUseOfThreads && !is_bound_by_weights(kernel);
    });
    if (!matters(found.time_ms)) return;
    double gain = 0;
    for (const size_t index : found.kernels) {
      const KernelProfile& kernel = profile_.kernels[index];
      gain += kernel.median_ms - std::max(kernel.median_ms * use(kernel), kernel.floor_ms);
    }
    claim(found, {.kind = "tasks",
                  .title = "Too few tasks",
                  .cause = cat(found.subject("kernel", "leave"), " threads idle: ", found.slowest->name,
                               " has ", plural(found.slowest->tasks, "task"), " for ", profile_.threads,
                               " threads. A larger batch would give it more."),
                  .gain_ms = gain});
  }

  void find_small_kernels() {
    const Candidates found =
        unclaimed([](const KernelProfile& kernel) { return kernel.bound == Bound::Latency; });
    if (found.count == 0 || !matters(found.time_ms)) return;
    claim(found, {.kind = "latency",
                  .title = "Many small kernels",
                  .cause = cat(found.subject("kernel", "take"), ' ',
                               time_text(found.time_ms / static_cast<double>(found.count)),
                               " on average, with too little to do to come near any peak."),
                  .gain_ms = found.room_ms()});
  }

  const DevicePeaks& peaks_of(const KernelProfile& kernel) const {
    return *find_peaks(profile_, kernel.device);
  }

  bool is_bound_by_weights(const KernelProfile& kernel) const {
    if (kernel.bound != Bound::Memory) return false;
    const Floor floor = floor_of(kernel, peaks_of(kernel), between_runs_);
    return 2 * floor.weights_ms > floor.memory_ms;
  }

  void find_weights() {
    const Candidates found =
        unclaimed([&](const KernelProfile& kernel) { return is_bound_by_weights(kernel); });
    if (!matters(found.time_ms)) return;
    const double peak =
        peak_bandwidth(peaks_of(*found.slowest), bytes_between_uses(*found.slowest, between_runs_));
    const bool are_matrices = found.slowest->work.kind == "matmul";
    claim(found, {.kind = "weights",
                  .title = "Bound by reading weights",
                  .cause = cat(found.subject("kernel", "read"), ' ', quantity_text(found.weight_bytes, "B"),
                               " of ", found.slowest->precision, " weights on every run, ",
                               found.efficiency_text(found.weight_bytes, peak, "B/s"),
                               ", with little to compute for each weight."),
                  .gain_ms = found.room_ms(),
                  .edits = are_matrices ? precisions(found, {Precision::W8, Precision::W4})
                                        : precisions(found, {Precision::BFloat16, Precision::Int8})});
  }

  void find_arithmetic() {
    const Candidates found = unclaimed([](const KernelProfile& kernel) {
      return kernel.bound == Bound::Compute && kernel.work.product_flops > 0 &&
             kernel.work.kind != "attention";
    });
    if (!matters(found.time_ms)) return;
    const double peak = peak_flops(peaks_of(*found.slowest), found.slowest->precision);
    claim(found,
          {.kind = "arithmetic",
           .title = cat("Bound by ", found.slowest->precision, " arithmetic"),
           .cause = cat(found.subject("kernel", "compute"), ' ', quantity_text(found.product_flops, "FLOP"),
                        " of products, ", found.efficiency_text(found.product_flops, peak, "FLOP/s"), '.'),
           .gain_ms = found.room_ms(),
           .edits = precisions(found, {Precision::BFloat16, Precision::Int8})});
  }

  void find_other_ops() {
    std::set<std::pair<std::string, Bound>> kinds;
    for (const KernelProfile& kernel : profile_.kernels) kinds.emplace(kernel.work.kind, kernel.bound);
    for (const auto& kind : kinds) {
      const Candidates found = unclaimed(
          [&](const KernelProfile& kernel) { return std::pair(kernel.work.kind, kernel.bound) == kind; });
      const bool is_memory_bound = kind.second == Bound::Memory;
      if (!matters(found.time_ms) || (!is_memory_bound && kind.second != Bound::Compute)) continue;
      const char* limit = is_memory_bound ? "memory" : "arithmetic";
      const bool is_near_floor = found.floor_ms > kLeastEfficiencyAtRoof * found.time_ms;
      const std::string work =
          is_memory_bound ? "moving " + quantity_text(found.bytes, "B") : "the arithmetic";
      claim(found, {.kind = "op",
                    .title = is_near_floor ? cat("Bound by ", limit, ": ", kind.first)
                                           : "Far above its floor: " + kind.first,
                    .cause = cat(found.subject("kernel", "take"), ' ', time_text(found.time_ms), ", where ",
                                 work, " would take ", time_text(found.floor_ms), " at the peak."),
                    .gain_ms = found.room_ms()});
    }
  }

  /// The innermost layer that holds all the kernels, or the whole model where that has no other products.
  std::string glob_around(const Candidates& found) const {
    ScopeId around = origins_[chief_span(*found.slowest)].scope;
    const auto is_within = [&](const KernelProfile& kernel) {
      return origins_.contains(around, origins_[chief_span(kernel)].scope);
    };
    for (const size_t index : found.kernels) {
      while (!is_within(profile_.kernels[index])) around = origins_[around].parent;
    }
    double outside_ms = 0;
    for (const KernelProfile& kernel : profile_.kernels) {
      if (kernel.work.product_flops > 0 && !is_within(kernel)) outside_ms += kernel.median_ms;
    }
    return matters(outside_ms) ? origins_[around].path : "";
  }

  /// Where a rule for some layers has the largest part of the kernels' time, it is the one to change, since
  /// it would override a new one.
  std::string glob_to_change(const Candidates& found) const {
    std::map<std::string, double> time_by_glob;
    for (const size_t index : found.kernels) {
      const KernelProfile& kernel = profile_.kernels[index];
      const PrecisionRule* rule = rules_.precision(chief_span(kernel));
      time_by_glob[rule != nullptr ? rule->glob : ""] += kernel.median_ms;
    }
    const auto chief =
        std::ranges::max_element(time_by_glob, {}, [](const auto& entry) { return entry.second; });
    return chief->first.empty() ? glob_around(found) : chief->first;
  }

  /// Whether a rule, and not the file, has the kernel in integers. A quantized file has no floats to go back
  /// to.
  bool has_floats(const KernelProfile& kernel) const {
    const PrecisionRule* rule = rules_.precision(chief_span(kernel));
    return kernel.precision.find("float") != std::string::npos ||
           (rule != nullptr && to_string(rule->precision) == kernel.precision);
  }

  std::vector<RuleEdit> precisions(const Candidates& found, std::initializer_list<Precision> choices) const {
    // Otherwise every conversion is a kernel, or the weights are converted on every run.
    if (!is_on("fuse") || !is_on("fold_constants")) return {};
    const std::string glob = glob_to_change(found);
    std::vector<RuleEdit> edits;
    for (const Precision precision : choices) {
      RuleEdit edit = edit_to_precision(options_, glob, precision);
      const ScopeRules rules(origins_, edit.options);
      std::vector<const KernelProfile*> changed;
      for (const KernelProfile& kernel : profile_.kernels) {
        const PrecisionRule* rule = rules.precision(chief_span(kernel));
        const bool is_covered = rule != nullptr && rule->glob == glob;
        if (is_covered && takes_precision(kernel, precision) && has_floats(kernel))
          changed.push_back(&kernel);
      }
      edit.gain_ms = predicted_gain_ms(profile_, changed, precision);
      if (is_worth_trying(edit.gain_ms)) edits.push_back(std::move(edit));
    }
    return edits;
  }

  void locate(Finding& finding) const {
    RunReport part;
    std::set<SpanId> spans;
    for (const size_t index : finding.kernels) {
      const KernelProfile& kernel = profile_.kernels[index];
      part.kernels.push_back({.shares = {{chief_span(kernel), 1}}, .median_ms = kernel.median_ms});
      spans.insert(chief_span(kernel));
    }
    finding.spans.assign(spans.begin(), spans.end());
    finding.place = time_groups(origins_, part, Grouping::Role).at(0).name;
  }

  const Origins& origins_;
  const RunReport& profile_;
  const ModelOptions& options_;
  ScopeRules rules_;
  int64_t between_runs_;
  double total_ms_;
  std::vector<bool> is_claimed_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> find_causes(const Origins& origins, const RunReport& profile,
                                 const ModelOptions& options) {
  return Finder(origins, profile, options).find();
}

}  // namespace spanlight
