// The layers of both runs are merged by path into one tree, so a layer that only one run has is new or gone.
// Each layer with children gets one more child for its own ops, which makes every level add up. A change
// counts only beyond the noise, which comes from the spread of both runs' samples. To find the layer to name,
// the search descends for as long as one child accounts for nearly all of its parent's change.
#include "ui/logic/charts/run_comparison.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/roles.h"
#include "core/passes/scope_rules.h"
#include "core/support/text.h"
#include "ui/logic/charts/layer_figure.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

constexpr double kDominantShare = 0.8;
/// Finding what one layer is fused to goes through all kernels.
constexpr size_t kMostJudgedWithPartners = 500;

double time_of(const std::vector<FusedPart>& kernel) {
  double whole = 0;
  for (const FusedPart& part : kernel) whole += part.median_ms;
  return whole;
}

/// By item, for the ops that are in none of a layer's children.
std::vector<double> doubtful_own_times(const std::vector<std::vector<FusedPart>>& kernels, size_t items) {
  std::vector<double> times(items);
  for (const std::vector<FusedPart>& kernel : kernels) {
    for (const FusedPart& part : kernel) times[part.layer] += doubtful_time(part.median_ms, time_of(kernel));
  }
  return times;
}

/// Adds the layers that share a kernel with `parts`, if the time of those is an estimate. True where it did.
bool add_partners(const std::vector<std::vector<FusedPart>>& kernels, double time,
                  std::set<ChartItem>& parts) {
  double doubtful = 0;
  std::set<ChartItem> partners;
  for (const std::vector<FusedPart>& kernel : kernels) {
    double inside = 0;
    const double whole = time_of(kernel);
    for (const FusedPart& part : kernel) {
      if (parts.contains(part.layer)) inside += part.median_ms;
    }
    doubtful += doubtful_time(inside, whole);
    if (!is_estimate(inside, doubtful_time(inside, whole))) continue;
    for (const FusedPart& part : kernel) partners.insert(part.layer);
  }
  const size_t known = parts.size();
  if (is_estimate(time, doubtful)) parts.merge(partners);
  return parts.size() > known;
}

/// An earlier version's pin shared out fused kernels too, and kept no record of them. So within each layer,
/// its own ops and its childless layers are taken to have been one kernel.
RunReport with_assumed_fusion(RunReport pin) {
  const auto count = static_cast<uint32_t>(pin.layers.size());
  std::vector<std::vector<uint32_t>> children(count);
  for (uint32_t layer = 1; layer < count; ++layer) {
    if (pin.layers[layer].parent < layer) children[pin.layers[layer].parent].push_back(layer);
  }
  for (uint32_t layer = 0; layer < count; ++layer) {
    std::vector<FusedPart> kernel;
    double own_ms = pin.layers[layer].median_ms;
    for (const uint32_t child : children[layer]) {
      LayerTime& time = pin.layers[child];
      own_ms -= time.median_ms;
      if (!children[child].empty() || time.median_ms <= 0) continue;
      time.is_estimate = true;
      kernel.push_back({child, time.median_ms});
    }
    if (kernel.empty()) continue;
    if (own_ms > 0) kernel.push_back({layer, own_ms});
    pin.fused_kernels.push_back(std::move(kernel));
  }
  return pin;
}

bool is_from_earlier_version(const RunReport& pin) {
  return pin.file_digest.empty() && pin.fused_kernels.empty();
}

}  // namespace

RunComparison::RunComparison(const RunReport& before, const RunReport& after,
                             const std::vector<std::string>& globs) {
  const double noise = whole_run_change(before, after).noise;
  // The lesser parts are taken to vary as much for their size as the whole does.
  const auto part = [&](const char* name, double RunReport::* time) {
    const double whole = before.median_ms + after.median_ms;
    return Entry{
        {name, before.*time, after.*time, whole > 0 ? noise * (before.*time + after.*time) / whole : 0}};
  };
  entries_ = {part("Whole run", &RunReport::median_ms), part("Copies", &RunReport::copies_ms),
              part("Outside kernels", &RunReport::outside_ms), Entry{{"All kernels"}}};
  by_path_[""] = kKernels;
  fused_after_ = add_layers(after, &Change::after, &Change::is_after_estimate);
  fused_before_ = add_layers(is_from_earlier_version(before) ? with_assumed_fusion(before) : before,
                             &Change::before, &Change::is_before_estimate);
  add_own_parts();
  add_subject(globs);
}

RunComparison::FusedKernels RunComparison::add_layers(const RunReport& report, double Change::* side,
                                                      bool Change::* is_estimate) {
  std::vector<ChartItem> item_of;
  for (const LayerTime& layer : report.layers) {
    const auto [found, is_new] = by_path_.try_emplace(layer.path, entries_.size());
    if (is_new) {
      // A workspace that was edited may name a parent that is not there.
      const ChartItem parent = layer.parent < item_of.size() ? item_of[layer.parent] : kKernels;
      entries_[parent].children.push_back(found->second);
      entries_.push_back({{layer.path}, parent});
    }
    Change& change = entries_[item_of.emplace_back(found->second)].change;
    change.*side = layer.median_ms;
    change.*is_estimate = layer.is_estimate;
    change.noise += noise_of(report, layer.median_ms, layer.spread_ms);
  }
  FusedKernels kernels = report.fused_kernels;
  for (std::vector<FusedPart>& kernel : kernels) {
    for (FusedPart& part : kernel) part.layer = part.layer < item_of.size() ? item_of[part.layer] : kKernels;
  }
  return kernels;
}

void RunComparison::add_own_parts() {
  const std::vector<double> doubtful_before = doubtful_own_times(fused_before_, entries_.size());
  const std::vector<double> doubtful_after = doubtful_own_times(fused_after_, entries_.size());
  for (ChartItem layer = kKernels, layers = entries_.size(); layer < layers; ++layer) {
    if (entries_[layer].children.empty() && layer != kKernels) continue;
    const Change whole = (*this)[layer];
    Change own{(layer == kKernels ? "model" : whole.name) + " (own)", whole.before, whole.after, whole.noise};
    for (const ChartItem child : entries_[layer].children) {
      own.before -= (*this)[child].before;
      own.after -= (*this)[child].after;
      own.noise -= (*this)[child].noise;
    }
    if (own.before <= whole.before * 1e-9) own.before = 0;
    if (own.after <= whole.after * 1e-9) own.after = 0;
    if (own.before + own.after == 0) continue;
    own.is_before_estimate = is_estimate(own.before, doubtful_before[layer]);
    own.is_after_estimate = is_estimate(own.after, doubtful_after[layer]);
    entries_[layer].children.push_back(entries_.size());
    entries_.push_back({own, layer, {}, true});
  }
}

std::optional<ChartItem> RunComparison::find_layer(const std::string& path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? std::nullopt : std::optional(found->second);
}

void RunComparison::find_named(ChartItem layer, const std::vector<std::string>& globs,
                               std::vector<ChartItem>& named) const {
  for (const ChartItem child : entries_[layer].children) {
    if (entries_[child].is_own) continue;
    const auto names_it = [&](const std::string& glob) { return names_scope(glob, (*this)[child].name); };
    if (std::ranges::any_of(globs, names_it)) {
      named.push_back(child);
    } else {
      find_named(child, globs, named);
    }
  }
}

Change RunComparison::own_change(ChartItem layer) const {
  const std::vector<ChartItem>& children = entries_[layer].children;
  if (children.empty()) return (*this)[layer];
  return entries_[children.back()].is_own ? (*this)[children.back()] : Change{};
}

Change RunComparison::sum_of(const std::set<ChartItem>& own_parts) const {
  Change sum;
  for (const ChartItem layer : own_parts) {
    const Change part = own_change(layer);
    sum.before += part.before;
    sum.after += part.after;
    sum.noise += std::max(part.noise, 0.0);
  }
  return sum;
}

/// The layers, and as many others as it takes to hold whole kernels in both runs.
Change RunComparison::measured_change(std::string name, const std::vector<ChartItem>& layers) const {
  std::set<ChartItem> parts;
  for (std::vector<ChartItem> pending = layers; !pending.empty();) {
    const ChartItem next = pending.back();
    pending.pop_back();
    if (entries_[next].is_own) continue;
    parts.insert(next);
    pending.insert(pending.end(), entries_[next].children.begin(), entries_[next].children.end());
  }
  const size_t named = parts.size();
  Change sum = sum_of(parts);
  while (add_partners(fused_before_, sum.before, parts) || add_partners(fused_after_, sum.after, parts))
    sum = sum_of(parts);
  sum.name = parts.size() > named ? name + " + fused ops" : std::move(name);
  return sum;
}

void RunComparison::add_subject(const std::vector<std::string>& globs) {
  std::vector<ChartItem> named;
  find_named(kKernels, globs, named);
  if (named.empty()) {
    subject_ = largest_change();
    return;
  }
  const auto add = [this](const std::string& name, const std::vector<ChartItem>& layers) {
    entries_.push_back({.change = measured_change(name, layers), .layers = layers});
    return static_cast<ChartItem>(entries_.size() - 1);
  };
  std::vector<ChartItem> bars;
  for (const ChartItem layer : named) {
    const bool needs_partners = (*this)[layer].is_estimate() && named.size() <= kMostJudgedWithPartners;
    bars.push_back(needs_partners ? add(std::string((*this)[layer].name), {layer}) : layer);
  }
  subject_ = bars.front();
  if (bars.size() == 1) return;
  const std::set<std::string> distinct(globs.begin(), globs.end());
  const std::string count = plural(std::ssize(named), "layer");
  subject_ = add(distinct.size() == 1 ? cat(globs.front(), " (", count, ')') : "The rules' " + count, named);
  entries_[*subject_].children = std::move(bars);
}

ChartItem RunComparison::first_level() const {
  if (!subject_) return kKernels;
  const std::vector<ChartItem>& layers = entries_[*subject_].layers;
  if (layers.size() > 1) return *subject_;
  return level_showing(layers.empty() ? *subject_ : layers.front());
}

std::optional<ChartItem> RunComparison::largest_change() const {
  const auto size_of = [this](ChartItem item) {
    return (*this)[item].is_significant() ? std::abs((*this)[item].after - (*this)[item].before) : 0;
  };
  std::optional<ChartItem> chosen;
  for (std::vector<ChartItem> bars = bars_of(kKernels); !bars.empty(); bars = bars_of(*chosen)) {
    const ChartItem largest = std::ranges::max(bars, {}, size_of);
    if (size_of(largest) <= (chosen ? kDominantShare * size_of(*chosen) : 0)) break;
    chosen = largest;
  }
  return chosen;
}

void RunComparison::add_bars(ChartItem layer, const Change& whole, std::vector<ChartItem>& bars) const {
  for (const ChartItem child : entries_[layer].children) {
    const Change& part = (*this)[child];
    const bool dominates =
        part.before > kDominantShare * whole.before && part.after > kDominantShare * whole.after;
    const bool is_wrapper = is_wrapper_name(part.name.substr(part.name.rfind('.') + 1));
    if ((dominates || is_wrapper) && !entries_[child].children.empty()) {
      add_bars(child, whole, bars);
    } else {
      bars.push_back(child);
    }
  }
}

std::vector<ChartItem> RunComparison::bars_of(ChartItem layer) const {
  if (!entries_[layer].layers.empty()) return entries_[layer].children;
  std::vector<ChartItem> bars;
  add_bars(layer, (*this)[layer], bars);
  return bars;
}

bool RunComparison::contains(ChartItem outer, ChartItem inner) const {
  while (inner != outer && inner != kKernels) inner = entries_[inner].parent;
  return inner == outer;
}

ChartItem RunComparison::level_showing(ChartItem layer) const {
  for (ChartItem level = kKernels;;) {
    const std::vector<ChartItem> bars = bars_of(level);
    const auto around =
        std::ranges::find_if(bars, [&](ChartItem bar) { return bar != layer && contains(bar, layer); });
    if (around == bars.end()) return level;
    level = *around;
  }
}

std::vector<ChartItem> RunComparison::rows_of(ChartItem level) const {
  std::vector<ChartItem> rows{kWholeRun};
  if ((*this)[kCopies].before + (*this)[kCopies].after > 0) rows.push_back(kCopies);
  if (level != kKernels) rows.push_back(level);
  std::ranges::copy(bars_of(level), std::back_inserter(rows));
  if (level == kKernels) rows.push_back(kOutside);
  return rows;
}

std::vector<std::string> RunComparison::bar_names(ChartItem level, const std::vector<ChartItem>& bars) const {
  std::vector<std::string> paths;
  for (const ChartItem bar : bars) {
    const std::vector<ChartItem>& layers = entries_[bar].layers;
    paths.push_back((*this)[layers.empty() ? bar : layers.front()].name);
  }
  if (!entries_[level].layers.empty()) return distinct_names(paths);
  std::ranges::transform(paths, paths.begin(), short_name);
  return paths;
}

Figure RunComparison::figure(ChartItem level) const {
  constexpr double kWidth = 0.38;
  std::vector<ChartItem> bars = bars_of(level);
  if (level == kKernels && (*this)[kCopies].before + (*this)[kCopies].after > 0) bars.push_back(kCopies);
  double tallest = 0;
  for (const ChartItem bar : bars) tallest = std::max({tallest, (*this)[bar].before, (*this)[bar].after});
  Figure figure = bar_frame(bar_names(level, bars), tallest);
  figure.keeps_colours = true;
  figure.keys = {
      {"before", Hue::Grey, true}, {"now", Hue::Grey}, {"faster", Hue::Blue}, {"slower", Hue::Vermilion}};
  double place = 0;
  for (const ChartItem bar : bars) {
    const Change& change = (*this)[bar];
    const Hue hue = change.after > change.before ? Hue::Vermilion : Hue::Blue;
    figure.boxes.push_back({bar, place - kWidth, place, 0, change.before, Hue::Grey, true});
    figure.boxes.push_back(
        {bar, place, place + kWidth, 0, change.after, change.is_significant() ? hue : Hue::Grey});
    ++place;
  }
  figure.caption = [this](ChartItem bar) {
    if ((*this)[bar].is_estimate()) return std::string("≈");
    return (*this)[bar].is_significant() ? (*this)[bar].verdict() : "";
  };
  figure.tooltip = [this](ChartItem bar) {
    return (*this)[bar].sentence() + (entries_[bar].children.empty() ? "" : "\nDouble-click to look inside");
  };
  return figure;
}

Items RunComparison::items(const Origins& origins) const {
  const auto selection_of = [this, &origins](ChartItem item) {
    const Entry& entry = entries_[item];
    Selection selection;
    for (const ChartItem layer :
         entry.layers.empty() ? std::vector{entry.is_own ? entry.parent : item} : entry.layers) {
      const auto scope = layer > kKernels ? origins.find_scope((*this)[layer].name) : std::nullopt;
      if (scope) selection.scopes.push_back(*scope);
    }
    return selection;
  };
  // A layer is marked where it is selected, and so is each layer around it but the model.
  const auto parts_of = [this, &origins](const Selection& selection, const Coverage& /*coverage*/) {
    std::vector<ScopeId> scopes = selection.scopes;
    for (const CallId call : selection.calls) scopes.push_back(origins[call].scope);
    for (const SpanId span : selection.spans) scopes.push_back(origins[span].scope);
    Parts parts(entries_.size());
    for (const ScopeId scope : scopes) {
      for (ChartItem item = find_layer(origins[scope].path).value_or(kKernels); item != kKernels;
           item = entries_[item].parent)
        parts[item] = 1;
    }
    for (ChartItem item = 0; item < entries_.size(); ++item) {
      if (entries_[item].layers.size() == 1) parts[item] = parts[entries_[item].layers.front()];
    }
    return parts;
  };
  return {selection_of, parts_of};
}

}  // namespace spanlight::ui
