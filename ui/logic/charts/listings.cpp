#include "ui/logic/charts/listings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <memory>
#include <numeric>

#include "core/support/text.h"
#include "ui/logic/charts/accuracy_figure.h"
#include "ui/logic/deviation.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

enum class StepColumn : uint8_t {
  Name,
  Layer,
  Median,
  P90,
  Share,
  Flops,
  Precision,
  Instructions,
  Shapes,
  Bytes,
  Place
};
enum class ChangeColumn : uint8_t { Name, Before, After, Difference, Verdict };
enum class AccuracyColumn : uint8_t { Name, Layer, Verdict, Error, Tolerance, Shape };

TableCell time_cell(double milliseconds) { return {time_text(milliseconds), milliseconds}; }

TableCell billions_cell(double rate) { return {rate > 0 ? fixed(rate / 1e9, 1) : "", rate}; }

TableCell kernel_cell(const NamedProfile& profile, ChartItem step, StepColumn column, double slowest) {
  const KernelProfile& kernel = profile.timings.report.kernels[step];
  switch (column) {
    case StepColumn::Name:
      return {.text = kernel.name, .number = step, .mark = profile.hues.of(kernel.device, kernel.backend)};
    case StepColumn::Layer:
      return {profile.origins.name(chief_span(kernel), profile.naming)};
    case StepColumn::Median:
      return time_cell(kernel.median_ms);
    case StepColumn::P90:
      return time_cell(kernel.p90_ms);
    case StepColumn::Share:
      return {share_text(kernel.median_ms, profile.timings.total()), kernel.median_ms,
              kernel.median_ms / slowest};
    case StepColumn::Flops:
      return billions_cell(flops_rate(kernel));
    case StepColumn::Precision:
      return {kernel.precision};
    case StepColumn::Instructions:
      return {kernel.instructions};
    case StepColumn::Shapes:
      return {shapes_text(kernel)};
    case StepColumn::Bytes:
      return billions_cell(bytes_rate(kernel));
    case StepColumn::Place:
      return {cat(kernel.device, " · ", kernel.backend)};
  }
  return {};
}

TableCell copy_cell(const NamedProfile& profile, ChartItem step, StepColumn column) {
  const RunReport& report = profile.timings.report;
  const CopyProfile& copy = report.copies[step - report.kernels.size()];
  const auto bytes = static_cast<double>(copy.bytes);
  switch (column) {
    case StepColumn::Name:
      return {.text = "copy to " + copy.to, .number = step, .mark = Hue::Yellow};
    case StepColumn::Layer:
      return {profile.origins.name(copy.spans.at(0), profile.naming)};
    case StepColumn::Median:
      return time_cell(copy.median_ms);
    case StepColumn::P90:
      return time_cell(copy.p90_ms);
    case StepColumn::Shapes:
      return {quantity_text(bytes, "B")};
    case StepColumn::Bytes:
      return billions_cell(copy.median_ms > 0 ? bytes / copy.median_ms * 1000 : 0);
    case StepColumn::Place:
      return {cat(copy.from, " → ", copy.to)};
    default:
      return {.number = 0};
  }
}

TableCell change_cell(const Change& change, ChangeColumn column) {
  const double difference = change.after - change.before;
  switch (column) {
    case ChangeColumn::Name:
      return {change.name};
    case ChangeColumn::Before:
      return time_cell(change.before);
    case ChangeColumn::After:
      return time_cell(change.after);
    case ChangeColumn::Difference:
      return {(difference < 0 ? "−" : "+") + time_text(std::abs(difference)), difference};
    case ChangeColumn::Verdict:
      if (!change.is_significant()) return {change.verdict(), 0, 0, Severity::Note, Hue::Grey};
      return {.text = change.verdict(),
              .number = difference / (change.before + change.after),
              .mark = difference > 0 ? Hue::Vermilion : Hue::Blue};
  }
  return {};
}

TableCell accuracy_cell(const Comparison& comparison, AccuracyColumn column) {
  const auto figure = [&](double value) {
    return is_compared(comparison) ? TableCell{error_text(value), value} : TableCell{.number = -1};
  };
  if (column == AccuracyColumn::Error) return figure(comparison.error);
  if (column == AccuracyColumn::Tolerance) return figure(comparison.tolerance);
  if (column == AccuracyColumn::Shape) return {shape_text(comparison.type)};
  TableCell cell{.text = verdict_text(comparison), .mark = verdict_hue(comparison)};
  if (comparison.verdict != Verdict::Matches)
    cell.severity = is_compared(comparison) ? Severity::Error : Severity::Note;
  return cell;
}

TableCell place_cell(const std::string& device, Backend backend, const PlacementHues& hues) {
  if (device.empty()) return {.text = "removed or folded", .mark = Hue::Grey};
  return {.text = cat(device, " · ", backend), .mark = hues.of(device, backend)};
}

/// Each pass adds a clause to a reason. A narrow column should begin with the last, which tells the most.
std::string latest_first(const std::string& reason) {
  constexpr std::string_view kGap = "; ";
  const size_t gap = reason.find(kGap);
  if (gap == std::string::npos) return reason;
  return cat(latest_first(reason.substr(gap + kGap.size())), kGap, reason.substr(0, gap));
}

struct Row {
  std::vector<TableCell> cells;
  Selection selection;
};

/// A row that begins in the selection is a better place to go than one that many layers share.
float part_selected(const Row& row, const Coverage& coverage) {
  if (!coverage.covers_any(row.selection.spans)) return 0;
  return coverage.covers(row.selection.spans.front()) ? 1 : 0.5F;
}

/// A listing that owns its rows.
Listing listing_of(std::vector<TableColumn> columns, std::vector<Row> made) {
  const auto rows = std::make_shared<const std::vector<Row>>(std::move(made));
  Listing listing{std::move(columns), std::vector<ChartItem>(rows->size())};
  std::iota(listing.rows.begin(), listing.rows.end(), 0);
  listing.cell = [rows](ChartItem item, int column) { return (*rows)[item].cells[column]; };
  listing.items.selection = [rows](ChartItem item) { return (*rows)[item].selection; };
  listing.items.parts = [rows](const Selection& /*selection*/, const Coverage& coverage) {
    Parts parts;
    for (const Row& row : *rows) parts.push_back(part_selected(row, coverage));
    return parts;
  };
  return listing;
}

}  // namespace

Listing step_listing(const NamedProfile& profile, std::vector<ChartItem> steps) {
  const RunReport& report = profile.timings.report;
  double slowest = 1e-9;
  for (const KernelProfile& kernel : report.kernels) slowest = std::max(slowest, kernel.median_ms);
  return {{{"Kernel", 152},
           {"Layer", 142},
           {"Median", 68, true},
           {"p90", 58, true},
           {"Share", 54, true},
           {"GFLOP/s", 66, true},
           {"Precision", 68},
           {"Instructions", 88},
           {"Shapes", 460},
           {"GB/s", 56, true},
           {"On"}},
          std::move(steps),
          [profile, slowest](ChartItem step, int index) {
            const auto column = static_cast<StepColumn>(index);
            return step < profile.timings.report.kernels.size() ? kernel_cell(profile, step, column, slowest)
                                                                : copy_cell(profile, step, column);
          },
          [profile](ChartItem step) { return step_text(profile, step); },
          step_items(report)};
}

Listing change_listing(const RunComparison& comparison, ChartItem level, const Origins& origins) {
  return {{{"Layer"}, {"Before", 76, true}, {"Now", 76, true}, {"Change", 86, true}, {"Verdict", 130}},
          comparison.rows_of(level),
          [&comparison](ChartItem item, int column) {
            return change_cell(comparison[item], static_cast<ChangeColumn>(column));
          },
          [&comparison](ChartItem item) {
            return cat(comparison[item].sentence(), "\nIts noise is ",
                       time_text(std::max(comparison[item].noise, 0.0)));
          },
          comparison.items(origins)};
}

Listing accuracy_listing(const VerifyReport& report, const Origins& origins, SpanNaming naming) {
  std::vector<ChartItem> rows(report.kernels.size() + report.outputs.size());
  std::iota(rows.begin(), rows.end(), 0);
  const auto cell = [&report, &origins, naming](ChartItem item, int index) -> TableCell {
    const Comparison& comparison = comparison_at(report, item);
    const auto column = static_cast<AccuracyColumn>(index);
    if (column == AccuracyColumn::Name)
      return {cat(item < report.kernels.size() ? "" : "output: ", comparison.name), item};
    if (column == AccuracyColumn::Layer)
      return {comparison.spans.empty() ? "" : origins.name(comparison.spans.front(), naming)};
    return accuracy_cell(comparison, column);
  };
  return {{{"Kernel", 150},
           {"Layer"},
           {"Verdict", 122},
           {"Error", 70, true},
           {"Tolerance", 76, true},
           {"Shape", 110}},
          std::move(rows),
          cell,
          [&report, &origins, naming](ChartItem item) {
            return comparison_text(comparison_at(report, item), origins, naming);
          },
          comparison_items(report)};
}

Listing offload_totals(const OffloadReport& report, const PlacementHues& hues) {
  std::map<Place, std::vector<SpanId>> by_place;
  for (const OffloadEntry& entry : report.entries)
    by_place[{entry.device, entry.device.empty() ? kNative : entry.backend}].push_back(entry.span);
  std::vector<Row> rows;
  // The ops that run nowhere come last.
  for (const bool is_placed : {true, false}) {
    for (const auto& [place, spans] : by_place) {
      if (place.device.empty() == is_placed) continue;
      const auto count = static_cast<double>(spans.size());
      TableCell name = place_cell(place.device, place.backend, hues);
      name.number = static_cast<double>(rows.size());
      const TableCell ops{cat(spans.size()), count, count / static_cast<double>(report.entries.size())};
      rows.push_back({{name, ops}, {.spans = spans}});
    }
  }
  return listing_of({{"Runs on"}, {"Ops", 96, true}}, std::move(rows));
}

Listing offload_listing(const OffloadReport& report, const Origins& origins, SpanNaming naming,
                        const PlacementHues& hues) {
  std::vector<Row> rows;
  for (const OffloadEntry& entry : report.entries) {
    const bool has_both = !entry.pattern.empty() && !entry.reason.empty();
    rows.push_back({{{entry.op, static_cast<double>(rows.size())},
                     {origins.name(entry.span, naming)},
                     place_cell(entry.device, entry.backend, hues),
                     {entry.precision},
                     {cat(entry.pattern, has_both ? ": " : "", latest_first(entry.reason))}},
                    {.spans = {entry.span}, .focus = entry.node}});
  }
  return listing_of({{"Op", 104}, {"Layer", 180}, {"On", 140}, {"Precision", 70}, {"Pattern or reason"}},
                    std::move(rows));
}

Listing problem_listing(const ModelInfo& model, SpanNaming naming) {
  static constexpr std::array kKinds{"Note", "Warning", "Error"};
  std::vector<Problem> problems = model.problems;
  std::ranges::stable_sort(problems, {}, [](const Problem& problem) {
    return std::pair(-static_cast<int>(problem.severity), problem.span);
  });
  std::vector<Row> rows;
  for (const Problem& problem : problems) {
    const auto grade = static_cast<size_t>(problem.severity);
    rows.push_back({{{kKinds.at(grade), -static_cast<double>(grade), 0, problem.severity},
                     {problem.span ? model.origins.name(*problem.span, naming) : "model"},
                     {problem.message}},
                    problem.span ? Selection::of(*problem.span) : Selection{}});
  }
  return listing_of({{"Kind", 84}, {"Layer", 280}, {"Problem"}}, std::move(rows));
}

}  // namespace spanlight::ui
