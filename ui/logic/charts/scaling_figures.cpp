#include "ui/logic/charts/scaling_figures.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "core/protocol/scaling_text.h"
#include "core/runtime/device_loads.h"
#include "core/support/text.h"
#include "ui/logic/charts/layer_figure.h"
#include "ui/logic/charts/owned_listing.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

constexpr double kHalfBar = 0.34;
/// For the largest roles. All others are grey.
constexpr std::array kRoleHues{Hue::Orange, Hue::Green, Hue::Purple, Hue::Sky};

/// A role or a layer, with its cost at each point.
struct Series {
  std::string name;
  /// Its role's place, by falling cost at the last point.
  size_t rank = 0;
  Selection selection;
  std::vector<Cost> costs;
};

using SharedSeries = std::shared_ptr<const std::vector<Series>>;

/// The layers take turns in the arena, so that is no part of a stack.
double amount_of(const Cost& cost, ScalingChoice choice) {
  return choice.shows_memory ? static_cast<double>(cost.memory.total() - cost.memory.arena) : cost.time_ms;
}

std::string bytes_text(int64_t bytes, bool is_estimate) {
  return marked(quantity_text(static_cast<double>(bytes), "B"), is_estimate);
}

std::string amount_text(const ScalingReport& report, const Cost& cost, ScalingChoice choice) {
  return choice.shows_memory ? bytes_text(cost.memory.total() - cost.memory.arena, report.is_estimated)
                             : time_text(cost.time_ms, report.is_estimated || cost.is_shared);
}

std::string total_text(const ScalingReport& report, const Cost& total, ScalingChoice choice) {
  return choice.shows_memory ? bytes_text(total.memory.total(), report.is_estimated)
                             : time_text(total.time_ms, report.is_estimated);
}

std::vector<Series> role_series(const ScalingReport& report, ScalingChoice choice) {
  std::map<std::string, Series> by_name;
  for (size_t point = 0; point < report.points.size(); ++point) {
    for (const RoleCost& role : report.points[point].roles) {
      Series& series = by_name[role.name];
      series.name = role.name;
      series.selection =
          role.scopes.empty() ? Selection{.spans = role.spans} : Selection{.scopes = role.scopes};
      series.costs.resize(report.points.size());
      series.costs[point] = role.cost;
    }
  }
  std::vector<Series> roles;
  for (auto& [name, series] : by_name) roles.push_back(std::move(series));
  std::ranges::stable_sort(roles, std::greater(),
                           [&](const Series& series) { return amount_of(series.costs.back(), choice); });
  for (size_t rank = 0; rank < roles.size(); ++rank) roles[rank].rank = rank;
  return roles;
}

/// In the order of the model.
std::map<ScopeId, Series> layer_series(const ScalingReport& report) {
  std::map<ScopeId, Series> layers;
  for (size_t point = 0; point < report.points.size(); ++point) {
    for (const LayerCost& layer : report.points[point].layers) {
      Series& series =
          layers.try_emplace(layer.scope, layer.path, 0, Selection::of(layer.scope)).first->second;
      series.costs.resize(report.points.size());
      series.costs[point] = layer.cost;
    }
  }
  return layers;
}

/// The layers that the roles are made of, which hold none of one another, and then the roles that have none.
std::vector<Series> members_of(const std::vector<Series>& roles, const ScalingReport& report) {
  std::map<ScopeId, size_t> ranks;
  for (const Series& role : roles) {
    for (const ScopeId scope : role.selection.scopes) ranks[scope] = role.rank;
  }
  std::vector<Series> members;
  for (auto& [scope, layer] : layer_series(report)) {
    if (ranks.contains(scope)) members.emplace_back(std::move(layer)).rank = ranks[scope];
  }
  std::ranges::copy_if(roles, std::back_inserter(members),
                       [](const Series& role) { return role.selection.scopes.empty(); });
  return members;
}

/// For each of them, the part of its source ops that is selected.
Parts selected_parts(const std::vector<Series>& all, const Origins& origins, const Coverage& coverage) {
  std::vector<std::pair<size_t, size_t>> covered_and_all(origins.scopes().size());
  for (uint32_t span = 0; span < origins.spans().size(); ++span) {
    auto& [covered, count] = covered_and_all[origins.spans()[span].scope.value];
    covered += coverage.covers(SpanId{span}) ? 1 : 0;
    ++count;
  }
  for (size_t scope = covered_and_all.size() - 1; scope > 0; --scope) {
    auto& [covered, count] = covered_and_all[origins.scopes()[scope].parent.value];
    covered += covered_and_all[scope].first;
    count += covered_and_all[scope].second;
  }
  Parts parts;
  for (const Series& series : all) {
    const std::vector<SpanId>& spans = series.selection.spans;
    size_t covered = std::ranges::count_if(spans, [&](SpanId span) { return coverage.covers(span); });
    size_t count = spans.size();
    for (const ScopeId scope : series.selection.scopes) {
      covered += covered_and_all[scope.value].first;
      count += covered_and_all[scope.value].second;
    }
    parts.push_back(count > 0 ? static_cast<float>(covered) / static_cast<float>(count) : 0);
  }
  return parts;
}

/// The series come `times` over: item `n` is series `n % size`. Any later item stands for nothing.
Items series_items(const SharedSeries& all, const Origins& origins, size_t times) {
  return {[all, times](ChartItem item) {
            return item < times * all->size() ? (*all)[item % all->size()].selection : Selection{};
          },
          [all, origins, times](const Selection& /*selection*/, const Coverage& coverage) {
            const Parts once = selected_parts(*all, origins, coverage);
            Parts parts;
            for (size_t time = 0; time < times; ++time) parts.insert(parts.end(), once.begin(), once.end());
            return parts;
          }};
}

Hue hue_of(const Series& series) {
  return series.rank < kRoleHues.size() ? kRoleHues[series.rank] : Hue::Grey;
}

Figure size_frame(const ScalingReport& report, double tallest, Unit unit) {
  std::vector<std::string> names;
  for (const ScalingPoint& point : report.points) names.push_back(report.axis.empty() ? "" : cat(point.size));
  Figure figure = bar_frame(std::move(names), tallest);
  figure.x.high = std::max(static_cast<double>(report.points.size()), 2.0) - 0.4;
  figure.x.title = axis_title(report.axis, report.meaning);
  figure.y.unit = unit;
  return figure;
}

/// A line of one point draws only its label.
void add_label(Figure& figure, double x, double y, std::string text) {
  figure.lines.push_back({.x = {x}, .y = {y}, .label = std::move(text)});
}

std::string growth_finding(const ScalingReport& report, const std::vector<Series>& roles,
                           ScalingChoice choice) {
  const ScalingPoint& first = report.points.front();
  const ScalingPoint& last = report.points.back();
  const std::string lead = report.is_estimated ? estimate_text(report) + ": " : "";
  const std::string whole = total_text(report, last.total, choice);
  if (roles.empty()) return lead + whole;
  if (report.points.size() == 1) {
    return cat(lead, whole, ", of which ", roles.front().name, " takes ",
               amount_text(report, roles.front().costs.back(), choice));
  }
  const auto gain = [&](const Series& role) {
    return amount_of(role.costs.back(), choice) - amount_of(role.costs.front(), choice);
  };
  const Series& steepest = *std::ranges::max_element(roles, {}, gain);
  return cat(lead, total_text(report, first.total, choice), " at ", first.size, " and ", whole, " at ",
             last.size, gain(steepest) > 0 ? cat("; ", steepest.name, " grows most") : "");
}

/// What no role holds lies on top: the arena, or the time between kernels.
Figure stacked_figure(const SharedScaling& report, const SharedSeries& all, ScalingChoice choice) {
  const size_t points = report->points.size();
  std::vector<Box> boxes;
  std::vector<double> tops;
  for (size_t point = 0; point < points; ++point) {
    const auto x = static_cast<double>(point);
    double top = 0;
    const auto stack = [&](size_t item, double amount, Hue hue, bool is_pale) {
      if (amount <= 0) return;
      boxes.push_back(
          {static_cast<ChartItem>(item), x - kHalfBar, x + kHalfBar, top, top + amount, hue, is_pale});
      top += amount;
    };
    for (size_t index = 0; index < all->size(); ++index) {
      const Series& series = (*all)[index];
      stack((point * all->size()) + index, amount_of(series.costs[point], choice), hue_of(series), false);
    }
    const Cost& total = report->points[point].total;
    const double whole = choice.shows_memory ? static_cast<double>(total.memory.total()) : total.time_ms;
    stack((points * all->size()) + point, whole - top, Hue::Grey, true);
    tops.push_back(top);
  }
  Figure figure = size_frame(*report, std::ranges::max(tops), choice.shows_memory ? Unit::Bytes : Unit::Time);
  figure.boxes = std::move(boxes);
  for (size_t point = 0; point < points; ++point) {
    add_label(figure, static_cast<double>(point), tops[point],
              total_text(*report, report->points[point].total, choice));
  }
  figure.tooltip = [report, all, choice, points](ChartItem item) -> std::string {
    if (item >= points * all->size()) {
      return choice.shows_memory ? "The arena, and inputs that several layers read"
                                 : "Copies, and the time between kernels";
    }
    const Series& series = (*all)[item % all->size()];
    const size_t point = item / all->size();
    return cat(series.name, '\n', amount_text(*report, series.costs[point], choice), " at ",
               report->points[point].size);
  };
  return figure;
}

Figure side_by_side_figure(const SharedScaling& report, const SharedSeries& all, ScalingChoice choice) {
  std::vector<std::string> names;
  double tallest = 0;
  for (const Series& series : *all) {
    names.push_back(series.name);
    tallest = std::max(tallest, amount_of(series.costs[0], choice));
  }
  Figure figure = bar_frame(std::move(names), tallest);
  figure.y.unit = choice.shows_memory ? Unit::Bytes : Unit::Time;
  for (ChartItem bar = 0; bar < all->size(); ++bar) {
    figure.boxes.push_back({bar, bar - kHalfBar, bar + kHalfBar, 0, amount_of((*all)[bar].costs[0], choice),
                            hue_of((*all)[bar])});
  }
  figure.caption = [report, all, choice](ChartItem bar) {
    return amount_text(*report, (*all)[bar].costs[0], choice);
  };
  figure.tooltip = [all, caption = figure.caption](ChartItem bar) {
    return cat((*all)[bar].name, '\n', caption(bar));
  };
  return figure;
}

enum class CostColumn : uint8_t { Name, Time, Floor, Flops, Moved, Memory, Growth };

TableCell cost_cell(const ScalingReport& report, const Series& series, size_t point, CostColumn column,
                    ScalingChoice choice) {
  const Cost& cost = series.costs[point];
  const bool is_estimated = report.is_estimated;
  switch (column) {
    case CostColumn::Name:
      return {series.name};
    case CostColumn::Time:
      return {is_estimated ? "" : time_text(cost.time_ms, cost.is_shared), cost.time_ms};
    case CostColumn::Floor:
      return {time_text(cost.floor_ms, is_estimated || cost.is_shared), cost.floor_ms};
    case CostColumn::Flops:
      return {marked(quantity_text(cost.flops, ""), is_estimated), cost.flops};
    case CostColumn::Moved:
      return {marked(quantity_text(cost.bytes, "B"), is_estimated || cost.is_shared), cost.bytes};
    case CostColumn::Memory:
      return {bytes_text(cost.memory.total(), is_estimated), static_cast<double>(cost.memory.total())};
    case CostColumn::Growth: {
      const auto shown = [&](const Cost& of) {
        return choice.shows_memory ? static_cast<double>(of.memory.total()) : of.time_ms;
      };
      const double first = shown(series.costs.front());
      if (point == 0 || first <= 0) return {"", 0};
      return {cat("×", fixed(shown(cost) / first, shown(cost) < 100 * first ? 1 : 0)), shown(cost) / first};
    }
  }
  return {};
}

std::string rate_text(const TokenRate& rate, bool is_estimated) {
  return marked(tokens_text(rate.tokens_per_second()), is_estimated);
}

std::string part_text(double share, bool is_estimated) { return marked(share_text(share, 1), is_estimated); }

SharedSeries split_series(const SplitPlan& plan) {
  std::vector<Series> devices;
  for (const SplitPart& part : plan.parts) devices.push_back({part.room.device, 0, {.scopes = part.scopes}});
  return std::make_shared<const std::vector<Series>>(std::move(devices));
}

std::vector<ChartItem> first_items(size_t count) {
  std::vector<ChartItem> items(count);
  std::iota(items.begin(), items.end(), 0);
  return items;
}

}  // namespace

LinkedFigure growth_figure(const SharedScaling& report, const Origins& origins, ScalingChoice choice) {
  const std::vector<Series> roles = role_series(*report, choice);
  const auto all =
      std::make_shared<const std::vector<Series>>(choice.is_by_layer ? members_of(roles, *report) : roles);
  const bool is_stacked = report->points.size() > 1;
  Figure figure = is_stacked ? stacked_figure(report, all, choice) : side_by_side_figure(report, all, choice);
  figure.finding = growth_finding(*report, roles, choice);
  if (is_stacked || choice.is_by_layer) {
    for (const Series& role : roles) {
      const size_t block = role.name.rfind("*.");
      const std::string name = block == std::string::npos ? role.name : role.name.substr(block);
      figure.keys.push_back({role.rank < kRoleHues.size() ? name : "others", hue_of(role)});
      if (role.rank == kRoleHues.size()) break;
    }
  }
  if (is_stacked && (choice.shows_memory || !report->is_estimated))
    figure.keys.push_back({choice.shows_memory ? "arena" : "outside kernels", Hue::Grey, true});
  return {std::move(figure), series_items(all, origins, report->points.size())};
}

Listing cost_listing(const SharedScaling& report, const Origins& origins, size_t point,
                     ScalingChoice choice) {
  std::vector<Series> rows;
  if (choice.is_by_layer) {
    for (auto& [scope, layer] : layer_series(*report)) rows.push_back(std::move(layer));
  } else {
    rows = role_series(*report, choice);
  }
  const auto all = std::make_shared<const std::vector<Series>>(std::move(rows));
  return {.columns = {{choice.is_by_layer ? "Layer" : "Role", 0, false, true},
                      {"Time", 76, true},
                      {"Floor", 76, true},
                      {"FLOPs", 70, true},
                      {"Moved", 76, true},
                      {"Memory", 76, true},
                      {"Growth", 66, true}},
          .rows = first_items(all->size()),
          .cell =
              [report, all, point, choice](ChartItem item, int column) {
                return cost_cell(*report, (*all)[item], point, static_cast<CostColumn>(column), choice);
              },
          .items = series_items(all, origins, 1)};
}

bool has_token_rates(const ScalingReport& report) {
  return std::ranges::any_of(report.points,
                             [](const ScalingPoint& point) { return point.prefill || point.decoding; });
}

Figure token_figure(const SharedScaling& report, std::optional<TokenRate> ScalingPoint::* phase) {
  const bool is_prefill = phase == &ScalingPoint::prefill;
  const Hue hue = is_prefill ? Hue::Green : Hue::Orange;
  std::vector<Box> bars;
  for (ChartItem bar = 0; bar < report->points.size(); ++bar) {
    if (const std::optional<TokenRate>& rate = report->points[bar].*phase)
      bars.push_back({bar, bar - kHalfBar, bar + kHalfBar, 0, rate->tokens_per_second(), hue});
  }
  if (bars.empty()) return {};
  Figure figure = size_frame(*report, std::ranges::max(bars, {}, &Box::top).top, Unit::Count);
  figure.boxes = std::move(bars);
  figure.keys = {{is_prefill ? "Prefill, tokens a second" : "Decoding, tokens a second", hue}};
  figure.caption = [report, phase](ChartItem bar) {
    return rate_text(*(report->points[bar].*phase), report->is_estimated);
  };
  figure.tooltip = [report, phase](ChartItem bar) {
    const TokenRate& rate = *(report->points[bar].*phase);
    const bool is_estimated = report->is_estimated;
    return cat(plural(rate.tokens, "token"), " after ", rate.context, " in ",
               time_text(rate.time_ms, is_estimated), '\n', part_text(rate.bandwidth_share, is_estimated),
               " of the bandwidth, ", part_text(rate.compute_share, is_estimated), " of the peak FLOP/s");
  };
  return figure;
}

Listing token_listing(const ScalingReport& report) {
  std::vector<OwnedRow> rows;
  for (const ScalingPoint& point : report.points) {
    std::vector<TableCell>& cells = rows.emplace_back().cells;
    cells.push_back({report.axis.empty() ? "" : cat(point.size), static_cast<double>(point.size)});
    const auto add = [&](const std::optional<TokenRate>& rate, double TokenRate::* share) {
      if (!rate) return cells.resize(cells.size() + 2);
      cells.push_back({rate_text(*rate, report.is_estimated), rate->tokens_per_second()});
      cells.push_back(
          {part_text((*rate).*share, report.is_estimated), (*rate).*share, std::min((*rate).*share, 1.0)});
    };
    add(point.prefill, &TokenRate::compute_share);
    add(point.decoding, &TokenRate::bandwidth_share);
  }
  return owned_listing({{"Size", 66, true},
                        {"Prefill/s", 80, true},
                        {"Of compute", 0, true},
                        {"Decoding/s", 90, true},
                        {"Of bandwidth", 0, true}},
                       std::move(rows));
}

std::string token_finding(const ScalingReport& report) {
  const ScalingPoint& last = report.points.back();
  const bool is_estimated = report.is_estimated;
  std::vector<std::string> parts;
  if (const std::optional<TokenRate>& rate = last.prefill)
    parts.push_back(cat(rate_text(*rate, is_estimated), " tokens a second in a prefill of ", rate->tokens));
  if (const std::optional<TokenRate>& rate = last.decoding) {
    parts.push_back(cat(rate_text(*rate, is_estimated), parts.empty() ? " tokens a second" : "",
                        " in decoding after ", rate->context, ", at ",
                        part_text(rate->bandwidth_share, is_estimated), " of the bandwidth"));
  }
  return (is_estimated ? estimate_text(report) + ": " : "") + join(parts, ", and ");
}

LinkedFigure split_figure(const SharedScaling& report, const Origins& origins) {
  const SplitPlan& plan = report->split.value();
  std::vector<std::string> names;
  int64_t tallest = 0;
  for (const SplitPart& part : plan.parts) {
    names.push_back(part.room.device);
    tallest = std::max({tallest, part.room.bytes, part.memory.total()});
  }
  Figure figure = bar_frame(std::move(names), static_cast<double>(tallest));
  figure.y.unit = Unit::Bytes;
  for (ChartItem bar = 0; bar < plan.parts.size(); ++bar) {
    const SplitPart& part = plan.parts[bar];
    const auto room = static_cast<double>(part.room.bytes);
    figure.boxes.push_back({bar, bar - kHalfBar, bar + kHalfBar, 0, static_cast<double>(part.memory.total()),
                            part.fits() ? Hue::Green : Hue::Vermilion});
    figure.lines.push_back({{bar - 0.45, bar + 0.45}, {room, room}});
  }
  figure.caption = [report](ChartItem bar) {
    return bytes_text(report->split->parts[bar].memory.total(), true);
  };
  figure.tooltip = [report](ChartItem bar) {
    const SplitPart& part = report->split->parts[bar];
    return cat(part.layers, "\nThe dashed line is the device's ", bytes_text(part.room.bytes, false));
  };
  figure.finding = split_text(plan);
  return {std::move(figure), series_items(split_series(plan), origins, 1)};
}

Listing split_listing(const SharedScaling& report, const Origins& origins) {
  std::vector<OwnedRow> rows;
  for (const SplitPart& part : report->split.value().parts) {
    const auto amount = [](int64_t bytes) {
      return TableCell{bytes_text(bytes, true), static_cast<double>(bytes)};
    };
    TableCell fit{fit_text(part.memory.total(), part.room.bytes)};
    if (!part.fits()) fit.severity = Severity::Error;
    rows.push_back({{{part.room.device},
                     {part.layers},
                     amount(part.memory.weights),
                     amount(part.memory.state),
                     amount(part.memory.total()),
                     fit}});
  }
  Listing listing = owned_listing({{"Device", 70},
                                   {"Layers"},
                                   {"Weights", 76, true},
                                   {"State", 76, true},
                                   {"Memory", 76, true},
                                   {"Fits", 160}},
                                  std::move(rows));
  listing.items = series_items(split_series(*report->split), origins, 1);
  return listing;
}

std::vector<int64_t> suggested_sizes(const DynamicAxis& axis, const ModelInfo& model) {
  constexpr size_t kSizes = 5;
  constexpr int64_t kLeastLargest = 8;
  int64_t largest = axis.most.value_or(0);
  if (!axis.members.empty()) {
    const TiedAxis& first = axis.members.front();
    const int64_t present = model.inputs.at(first.input).type.value().shape.at(first.axis);
    const int64_t wanted = std::max(2 * present, axis.meaning.empty() ? kLeastLargest : 512);
    largest = std::min(wanted, axis.most.value_or(wanted));
  }
  std::vector<int64_t> sizes;
  for (int64_t size = largest; size >= std::max<int64_t>(axis.least, 1) && sizes.size() < kSizes;
       size = size > 1 ? (size + 1) / 2 : 0)
    sizes.insert(sizes.begin(), size);
  return sizes;
}

}  // namespace spanlight::ui
