#include "ui/logic/charts/group_figure.h"

#include <algorithm>
#include <numeric>

#include "core/support/text.h"
#include "ui/logic/charts/layer_figure.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

/// The names of more would not fit under their bars. The table has them all.
constexpr size_t kMostBars = 10;

enum class GroupColumn : uint8_t { Name, Members, Time, Floor, Bound, Share };

std::string time_of(const TimeGroup& group) { return time_text(group.median_ms, group.is_estimate); }

std::string group_text(const TimeGroup& group, double total_ms) {
  return cat(group.name, " ×", group.members, '\n', time_of(group), " · ",
             share_text(group.median_ms, total_ms), " of the kernels",
             group.role ? "\nDouble-click to look inside" : "");
}

TableCell group_cell(const TimeGroup& group, GroupColumn column, double total_ms) {
  switch (column) {
    case GroupColumn::Name:
      return {group.name};
    case GroupColumn::Members:
      return {cat(group.members), static_cast<double>(group.members)};
    case GroupColumn::Time:
      return {time_of(group), group.median_ms};
    case GroupColumn::Floor:
      return {time_text(group.floor_ms, group.is_estimate), group.floor_ms};
    case GroupColumn::Bound:
      return {to_string(group.bound)};
    case GroupColumn::Share:
      return {share_text(group.median_ms, total_ms), group.median_ms, group.median_ms / total_ms};
  }
  return {};
}

}  // namespace

Figure group_figure(const std::vector<TimeGroup>& groups, Grouping grouping, double total_ms) {
  constexpr double kHalfWidth = 0.34;
  if (groups.empty()) return {.finding = "The model runs no kernel"};
  const auto bars = static_cast<ChartItem>(std::min(groups.size(), kMostBars));
  std::vector<std::string> names;
  for (ChartItem bar = 0; bar < bars; ++bar)
    names.push_back(groups[bar].name.substr(groups[bar].name.find_last_of(':') + 1));
  const TimeGroup& slowest = groups.front();
  Figure figure = bar_frame(std::move(names), slowest.median_ms);
  for (ChartItem bar = 0; bar < bars; ++bar) {
    figure.boxes.push_back({bar, bar - kHalfWidth, bar + kHalfWidth, 0, groups[bar].median_ms,
                            bar == 0 ? Hue::Vermilion : Hue::Orange});
  }
  figure.caption = [&groups](ChartItem bar) { return time_of(groups[bar]); };
  figure.tooltip = [&groups, total_ms](ChartItem bar) { return group_text(groups[bar], total_ms); };
  figure.finding = cat("Slowest ", grouping, ": ", slowest.name, " ×", slowest.members, ", ",
                       time_of(slowest), " of ", time_text(total_ms));
  return figure;
}

Listing group_listing(const std::vector<TimeGroup>& groups, double total_ms) {
  std::vector<ChartItem> rows(groups.size());
  std::iota(rows.begin(), rows.end(), 0);
  return {{{"Group"},
           {"Count", 56, true},
           {"Time", 76, true},
           {"Floor", 76, true},
           {"Bound", 70},
           {"Share", 110, true}},
          std::move(rows),
          [&groups, total_ms](ChartItem item, int column) {
            return group_cell(groups[item], static_cast<GroupColumn>(column), total_ms);
          },
          [&groups, total_ms](ChartItem item) { return group_text(groups[item], total_ms); },
          group_items(groups)};
}

Items group_items(const std::vector<TimeGroup>& groups) {
  const auto selection_of = [&groups](ChartItem item) {
    const TimeGroup& group = groups[item];
    return group.scopes.empty() ? Selection{.spans = group.spans} : Selection{.scopes = group.scopes};
  };
  const auto parts_of = [&groups](const Selection& /*selection*/, const Coverage& coverage) {
    Parts parts;
    for (const TimeGroup& group : groups) {
      const auto covered =
          std::ranges::count_if(group.spans, [&](SpanId span) { return coverage.covers(span); });
      parts.push_back(static_cast<float>(covered) / static_cast<float>(group.spans.size()));
    }
    return parts;
  };
  return {selection_of, parts_of};
}

}  // namespace spanlight::ui
