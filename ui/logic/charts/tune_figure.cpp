#include "ui/logic/charts/tune_figure.h"

#include <algorithm>
#include <memory>

#include "core/passes/scope_rules.h"
#include "core/support/quantities.h"
#include "core/support/text.h"
#include "core/tune/tune_wording.h"
#include "core/tune/tuned_rules.h"
#include "ui/logic/charts/owned_listing.h"

namespace spanlight::ui {
namespace {

/// Errors beyond these would press the others together. The least is a part of the limit.
constexpr double kLargestShownError = 10;
constexpr double kLeastShownShare = 0.003;
constexpr double kLeastShownError = 1e-8;

bool is_over_limit(const TuneReport& report, const TunePoint& point) {
  return std::max(point.error, point.held_out_error.value_or(0)) > report.max_error;
}

Key key_of(const TuneReport& report, size_t index) {
  if (report.best == index) return {report.is_complete ? "best" : "best so far", Hue::Green};
  if (index == 0) return {"baseline", Hue::Grey};
  if (is_over_limit(report, report.points[index])) return {"over the error", Hue::Orange};
  return {"within the error", Hue::Blue};
}

struct ErrorRange {
  /// A logarithmic axis has no 0, so what is exact lies here.
  double floor = 0;
  double most = 0;

  double place_of(double error) const { return std::clamp(error, floor, most); }
};

ErrorRange error_range(const TuneReport& report) {
  double least = report.max_error > 0 ? report.max_error : kLargestShownError;
  double most = report.max_error;
  for (const TunePoint& point : report.points) {
    if (point.error > 0) least = std::min(least, point.error);
    most = std::max(most, point.error);
  }
  most = std::clamp(most, kLeastShownError, kLargestShownError);
  return {std::min(std::max({least, kLeastShownShare * report.max_error, kLeastShownError}), most) / 3, most};
}

/// The least time that is known for each error.
Line frontier_line(const TuneReport& report, const ErrorRange& range) {
  std::vector<std::pair<double, double>> corners;
  for (const TunePoint& point : report.points) {
    if (point.is_on_frontier) corners.emplace_back(range.place_of(point.error), point.median_ms);
  }
  std::ranges::sort(corners);
  Line line{.hue = Hue::Sky, .is_dashed = false};
  for (const auto& [error, time] : corners) {
    const double before = line.y.empty() ? time : line.y.back();
    line.x.insert(line.x.end(), {error, error});
    line.y.insert(line.y.end(), {before, std::min(before, time)});
  }
  return line;
}

std::string point_tooltip(const TuneReport& report, size_t index) {
  const TunePoint& point = report.points[index];
  std::string text = cat(point_title(report, index), "\nWith ", point_accuracy_text(report, point));
  for (const TunedRule& rule : point.rules) text += '\n' + flag_text(rule);
  return text + "\nClick to apply its rules";
}

Selection layers_named_by(const TunedRule& rule, const Origins& origins) {
  const std::string glob = glob_of(rule);
  Selection selection;
  for (uint32_t scope = 1; !glob.empty() && scope < origins.scopes().size(); ++scope) {
    if (names_scope(glob, origins.scopes()[scope].path)) selection.scopes.push_back({scope});
  }
  return selection;
}

}  // namespace

std::string point_title(const TuneReport& report, size_t index) {
  const TunePoint& point = report.points[index];
  if (index == 0) return "The baseline: " + point_time_text(point);
  const char* name = report.best != index ? "" : report.is_complete ? "The best: " : "The best so far: ";
  return cat(name, point_time_text(point), ", ",
             speed_text(report.points.front().median_ms, point.median_ms));
}

Figure tune_figure(const TuneReport& report) {
  constexpr double kRoomAbove = 1.2;
  constexpr double kSlowestShownRatio = 2;
  const ErrorRange range = error_range(report);
  double slowest = 0;
  double slowest_of_note = report.points.front().median_ms;
  for (const TunePoint& point : report.points) {
    slowest = std::max(slowest, point.median_ms);
    if (point.is_on_frontier) slowest_of_note = std::max(slowest_of_note, point.median_ms);
  }
  slowest = std::max(std::min(slowest, kSlowestShownRatio * slowest_of_note), 1e-6);
  Figure figure{.x = logarithmic_axis(range.floor, range.most, Unit::Number),
                .y = {0, slowest * kRoomAbove, Unit::Time},
                .keeps_colours = true};
  figure.x.title = "error against float32";
  figure.y.title = "time";
  for (ChartItem index = 0; index < report.points.size(); ++index) {
    const TunePoint& point = report.points[index];
    if (point.median_ms > slowest) continue;
    const Key key = key_of(report, index);
    figure.add_key(key);
    const double radius = report.best == index ? 6 : point.is_on_frontier || index == 0 ? 4.5 : 3;
    figure.dots.push_back({index, range.place_of(point.error), point.median_ms, key.hue, radius});
  }
  // Of the dots in one place, the first is drawn and picked.
  std::ranges::stable_sort(figure.dots, std::greater(), &Dot::radius);
  const auto mark = [&](double error, Hue hue, const std::string& label) {
    figure.lines.push_back({{error, error}, {0, slowest * 1.08}, hue, true, label});
  };
  mark(range.place_of(report.max_error), Hue::Vermilion, "limit " + tuned_error_text(report.max_error));
  if (report.max_error > range.floor && std::ranges::count(figure.dots, range.floor, &Dot::x) > 0)
    mark(range.floor, Hue::Grey, "exact");
  if (Line frontier = frontier_line(report, range); !frontier.x.empty())
    figure.lines.push_back(std::move(frontier));
  figure.tooltip = [kept = std::make_shared<const TuneReport>(report)](ChartItem index) {
    return point_tooltip(*kept, index);
  };
  return figure;
}

Listing tuned_rule_listing(const TunePoint& point, const Origins& origins) {
  std::vector<OwnedRow> rows;
  std::vector<std::vector<SpanId>> spans;
  for (const TunedRule& rule : point.rules) {
    // A rule by scope says its kind by its value, and needs the room for its glob.
    const bool is_by_scope =
        !glob_of(rule).empty() || rule.option == "precisions" || rule.option == "offloads";
    rows.push_back(
        {{{is_by_scope ? rule.value : flag_text(rule)}, {rule.reason}}, layers_named_by(rule, origins)});
    spans.push_back(Coverage(origins, rows.back().selection).spans());
  }
  Listing listing = owned_listing({{.title = "Rule", .is_path = true}, {"Why"}}, std::move(rows));
  listing.tooltip = [rules = point.rules](ChartItem row) {
    return cat(flag_text(rules[row]), '\n', rules[row].reason);
  };
  listing.items.parts = [spans](const Selection& /*selection*/, const Coverage& coverage) {
    Parts parts;
    for (const std::vector<SpanId>& named : spans) parts.push_back(coverage.covers_any(named) ? 1 : 0);
    return parts;
  };
  return listing;
}

}  // namespace spanlight::ui
