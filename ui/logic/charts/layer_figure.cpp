#include "ui/logic/charts/layer_figure.h"

#include <algorithm>
#include <numeric>

#include "core/analysis/roles.h"
#include "core/support/text.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {

LayerBars::LayerBars(const NamedProfile& profile, Level level)
    : profile_(profile), level_(level), bars_(layer_bars(profile.origins, profile.timings, level.scope)) {
  if (level.is_own) std::erase_if(bars_, [&](const LayerBar& bar) { return bar.scope != level.scope; });
  are_ops_ = bars_.size() == 1 && bars_.front().own;
  if (!are_ops_) return;
  const LayerBar whole = bars_.front();
  bars_.clear();
  for (const SpanId span : whole.spans)
    bars_.push_back({whole.scope, true, profile.timings.by_span[span.value], {span}});
}

std::string LayerBars::name(ChartItem bar) const {
  if (are_ops_) {
    const std::string source = title(bar);
    return source.substr(source.find_last_of(':') + 1);
  }
  const Scope& scope = profile_.origins[bars_[bar].scope];
  return short_name(scope_title(scope)) + (bars_[bar].own ? " (own)" : "");
}

std::string LayerBars::title(ChartItem bar) const {
  if (are_ops_) return profile_.origins[bars_[bar].spans.front()].source;
  return scope_title(profile_.origins[bars_[bar].scope]) + (bars_[bar].own ? " (own ops)" : "");
}

std::string LayerBars::time(ChartItem bar) const {
  return time_text(bars_[bar].milliseconds, profile_.timings.is_estimate(bars_[bar].spans));
}

std::optional<Level> LayerBars::inside(ChartItem bar) const {
  const LayerBar& chosen = bars_[bar];
  const bool is_one_op =
      chosen.spans.size() == 1 && profile_.origins[chosen.spans.front()].scope == chosen.scope;
  return is_one_op ? std::nullopt : std::optional(Level{chosen.scope, chosen.own});
}

std::vector<ChartItem> LayerBars::steps() const {
  const RunReport& report = profile_.timings.report;
  std::vector<ChartItem> steps(report.kernels.size() + report.copies.size());
  std::iota(steps.begin(), steps.end(), 0);
  if (level_ == Level{}) return steps;
  std::vector<bool> charted(profile_.origins.spans().size());
  for (const LayerBar& bar : bars_) {
    for (const SpanId span : bar.spans) charted[span.value] = true;
  }
  std::erase_if(steps, [&](ChartItem step) {
    if (step >= report.kernels.size()) {
      return std::ranges::none_of(report.copies[step - report.kernels.size()].spans,
                                  [&](SpanId span) { return charted[span.value]; });
    }
    return std::ranges::none_of(report.kernels[step].shares,
                                [&](const Share& share) { return charted[share.span.value]; });
  });
  return steps;
}

Figure LayerBars::figure() const {
  constexpr double kHalfWidth = 0.34;
  if (bars_.empty()) return {.finding = "The model runs no kernel"};
  const auto slowest =
      static_cast<ChartItem>(std::ranges::max_element(bars_, {}, &LayerBar::milliseconds) - bars_.begin());
  std::vector<std::string> names;
  double total = 0;
  std::vector<SpanId> spans;
  for (ChartItem bar = 0; bar < bars_.size(); ++bar) {
    names.push_back(name(bar));
    total += bars_[bar].milliseconds;
    spans.insert(spans.end(), bars_[bar].spans.begin(), bars_[bar].spans.end());
  }
  Figure figure = bar_frame(std::move(names), bars_[slowest].milliseconds);
  for (ChartItem bar = 0; bar < bars_.size(); ++bar) {
    figure.boxes.push_back({bar, bar - kHalfWidth, bar + kHalfWidth, 0, bars_[bar].milliseconds,
                            bar == slowest ? Hue::Vermilion : Hue::Orange});
  }
  figure.caption = [this](ChartItem bar) { return time(bar); };
  figure.tooltip = [this](ChartItem bar) {
    return cat(title(bar), '\n', time(bar), " · ",
               share_text(bars_[bar].milliseconds, profile_.timings.total()),
               " of the kernels\nDouble-click to ", inside(bar) ? "look inside" : "read its kernel");
  };
  const ScopeId scope = bars_[slowest].scope;
  const bool is_model_itself =
      !are_ops_ && bars_[slowest].own && (scope == kRootScope || is_wrapper(profile_.origins[scope]));
  figure.finding =
      cat("Slowest in ", level_.scope == kRootScope ? "the model" : profile_.origins[level_.scope].path, ": ",
          is_model_itself ? "its own ops" : name(slowest), ", ", time(slowest), " of ",
          time_text(total, profile_.timings.is_estimate(spans)));
  return figure;
}

Items LayerBars::items() const {
  const auto selection_of = [this](ChartItem bar) {
    return bars_[bar].own ? Selection{.spans = bars_[bar].spans} : Selection::of(bars_[bar].scope);
  };
  const auto parts_of = [this](const Selection& /*selection*/, const Coverage& coverage) {
    Parts parts;
    for (const LayerBar& bar : bars_) {
      double selected = 0;
      for (const SpanId span : bar.spans) {
        if (coverage.covers(span)) selected += profile_.timings.by_span[span.value];
      }
      parts.push_back(static_cast<float>(selected / bar.milliseconds));
    }
    return parts;
  };
  return {selection_of, parts_of};
}

std::string short_name(const std::string& path) {
  size_t dot = path.rfind('.');
  if (dot == std::string::npos) return path;
  if (dot > 0 && path.find_first_not_of("0123456789", dot + 1) == std::string::npos)
    dot = path.rfind('.', dot - 1);
  return path.substr(dot + 1);
}

std::vector<std::string> distinct_names(const std::vector<std::string>& paths) {
  std::vector<std::vector<std::string>> segments;
  segments.reserve(paths.size());
  for (const std::string& path : paths) segments.push_back(split(path, '.'));
  const auto all_share = [&](const auto& segment_of) {
    return std::ranges::all_of(segments, [&](const std::vector<std::string>& path) {
      return path.size() > 2 && segment_of(path) == segment_of(segments.front());
    });
  };
  while (!paths.empty() && all_share([](const auto& path) { return path.back(); })) {
    for (std::vector<std::string>& path : segments) path.pop_back();
  }
  while (!paths.empty() && all_share([](const auto& path) { return path.front(); })) {
    for (std::vector<std::string>& path : segments) path.erase(path.begin());
  }
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const std::vector<std::string>& path : segments) names.push_back(join(path, "."));
  return names;
}

Figure bar_frame(std::vector<std::string> names, double tallest) {
  constexpr size_t kFewestSlots = 5;
  constexpr size_t kMostWithoutZoom = 24;
  constexpr double kRoomAbove = 1.22;
  Figure figure{.x = {-0.6, static_cast<double>(std::max(names.size(), kFewestSlots)) - 0.4},
                .y = {0, std::max(tallest, 1e-6) * kRoomAbove, Unit::Time},
                .zooms = names.size() > kMostWithoutZoom};
  figure.x.names = std::move(names);
  return figure;
}

}  // namespace spanlight::ui
