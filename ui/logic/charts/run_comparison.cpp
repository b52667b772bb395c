// The layers of both runs are merged by path into one tree, so a layer that only one run has is new or gone.
// Each layer with children gets one more child for its own ops, which makes every level add up. A change
// counts only beyond the noise, which comes from the spread of both runs' samples. To find the layer to name,
// the search descends for as long as one child accounts for nearly all of its parent's change.
#include "ui/logic/charts/run_comparison.h"

#include <algorithm>
#include <cmath>

#include "core/options/table.h"
#include "core/support/text.h"
#include "ui/logic/charts/layer_figure.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

/// A machine drifts this much between two profiles, however steady each one is.
constexpr double kLeastRelativeChange = 0.03;
constexpr double kLeastChangeMs = 0.001;
constexpr double kDominantShare = 0.8;

/// A run adds half a time's spread to the noise, and more where it has so few samples that its median is
/// unsure. A spread beyond the median itself is all stalls, which must not hide a change of many times.
double noise_of(const RunReport& report, double median, double spread) {
  const double samples = std::max(static_cast<double>(report.runs_ms.size()), 1.0);
  return std::min(spread, median) * std::clamp(2 / std::sqrt(samples), 0.5, 0.9);
}

std::vector<std::string> missing_from(const std::vector<std::string>& others,
                                      std::vector<std::string> values) {
  std::erase_if(values, [&](const std::string& value) { return std::ranges::count(others, value) > 0; });
  return values;
}

std::string value_text(const Option& option, const OptionTexts& texts) {
  if (texts.empty()) return option.field.kind == OptionField::Kind::Switch ? "off" : "none";
  return option.file_role.empty() ? texts.front() : base_name(texts.front());
}

/// An item of a list goes by the flag that adds it: `+ offload layer2=dnnl`.
void add_list_changes(const Option& option, const OptionTexts& was, const OptionTexts& is,
                      std::vector<std::string>& found) {
  const std::string_view name = option.flag.starts_with("--") ? option.flag.substr(2) : option.label;
  const OptionTexts added = missing_from(was, is);
  const OptionTexts removed = missing_from(is, was);
  for (const std::string& text : added) found.push_back(cat("+ ", name, ' ', text));
  for (const std::string& text : removed) found.push_back(cat("− ", name, ' ', text));
  if (added.empty() && removed.empty()) found.push_back(cat("order of ", name));
}

}  // namespace

bool Change::is_significant() const {
  return std::abs(after - before) > std::max({noise, kLeastRelativeChange * before, kLeastChangeMs});
}

std::string Change::verdict() const {
  if (!is_significant()) return "within noise";
  if (before <= 0) return "new";
  if (after <= 0) return "gone";
  const char* direction = after > before ? "slower" : "faster";
  const double ratio = std::max(after / before, before / after);
  if (ratio >= 2) return cat(fixed(ratio, ratio < 10 ? 1 : 0), "× ", direction);
  return cat(fixed(100 * std::abs(after - before) / before, 0), "% ", direction);
}

std::string Change::sentence() const {
  return cat(name, ": ", time_text(before), " → ", time_text(after), ", ", verdict());
}

RunComparison::RunComparison(const RunReport& before, const RunReport& after) {
  const double noise = noise_of(before, before.median_ms, spread(before.runs_ms)) +
                       noise_of(after, after.median_ms, spread(after.runs_ms));
  // The lesser parts are taken to vary as much for their size as the whole does.
  const auto part = [&](const char* name, double RunReport::* time) {
    const double whole = before.median_ms + after.median_ms;
    return Entry{
        {name, before.*time, after.*time, whole > 0 ? noise * (before.*time + after.*time) / whole : 0}};
  };
  entries_ = {part("Whole run", &RunReport::median_ms), part("Copies", &RunReport::copies_ms),
              part("Outside kernels", &RunReport::outside_ms), Entry{{"All kernels"}}};
  by_path_[""] = kKernels;
  add_layers(after, &Change::after);
  add_layers(before, &Change::before);
  add_own_parts();
}

void RunComparison::add_layers(const RunReport& report, double Change::* side) {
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
    change.noise += noise_of(report, layer.median_ms, layer.spread_ms);
  }
}

void RunComparison::add_own_parts() {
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
    entries_[layer].children.push_back(entries_.size());
    entries_.push_back({own, layer, {}, true});
  }
}

std::optional<ChartItem> RunComparison::find_layer(const std::string& path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<ChartItem> RunComparison::layer_of_interest(const std::vector<std::string>& globs) const {
  for (ChartItem layer = kKernels + 1; layer < entries_.size() && !entries_[layer].is_own; ++layer) {
    const auto names_it = [&](const std::string& glob) { return matches_glob(glob, (*this)[layer].name); };
    if (std::ranges::any_of(globs, names_it)) return layer;
  }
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
    if (dominates && !entries_[child].children.empty()) {
      add_bars(child, whole, bars);
    } else {
      bars.push_back(child);
    }
  }
}

std::vector<ChartItem> RunComparison::bars_of(ChartItem layer) const {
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

Figure RunComparison::figure(ChartItem level) const {
  constexpr double kWidth = 0.38;
  std::vector<ChartItem> bars = bars_of(level);
  if (level == kKernels && (*this)[kCopies].before + (*this)[kCopies].after > 0) bars.push_back(kCopies);
  std::vector<std::string> names;
  double tallest = 0;
  for (const ChartItem bar : bars) {
    names.push_back(short_name((*this)[bar].name));
    tallest = std::max({tallest, (*this)[bar].before, (*this)[bar].after});
  }
  Figure figure = bar_frame(std::move(names), tallest);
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
    const ChartItem layer = entry.is_own ? entry.parent : item;
    const auto scope = layer > kKernels ? origins.find_scope((*this)[layer].name) : std::nullopt;
    return scope ? Selection::of(*scope) : Selection{};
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
    return parts;
  };
  return {selection_of, parts_of};
}

std::vector<std::string> differences(const ModelOptions& before, const ModelOptions& after) {
  std::vector<std::string> found;
  for (const Option& option : option_table()) {
    const OptionTexts was = option.field.get(before);
    const OptionTexts is = option.field.get(after);
    if (was == is) continue;
    if (option.field.is_list()) {
      add_list_changes(option, was, is, found);
    } else {
      found.push_back(cat(option.label, ' ', value_text(option, was), " → ", value_text(option, is)));
    }
  }
  return found;
}

}  // namespace spanlight::ui
