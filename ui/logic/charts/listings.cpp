#include "ui/logic/charts/listings.h"

#include <algorithm>
#include <cmath>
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
  Floor,
  Bound,
  Share,
  Bytes,
  Flops,
  P90,
  Precision,
  Instructions,
  Shapes,
  Place
};
enum class ChangeColumn : uint8_t { Name, Before, After, Difference, Verdict };
enum class AccuracyColumn : uint8_t { Name, Layer, Verdict, Error, Tolerance, Shape };

TableCell time_cell(double milliseconds, bool is_estimate = false) {
  return {time_text(milliseconds, is_estimate), milliseconds};
}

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
    case StepColumn::Floor:
      return kernel.bound == Bound::Unknown ? TableCell{.number = 0} : time_cell(kernel.floor_ms);
    case StepColumn::Bound:
      return {to_string(kernel.bound)};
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
      return time_cell(change.before, change.is_before_estimate);
    case ChangeColumn::After:
      return time_cell(change.after, change.is_after_estimate);
    case ChangeColumn::Difference:
      return {
          cat(change.is_estimate() ? "≈" : "", difference < 0 ? "−" : "+", time_text(std::abs(difference))),
          difference};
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

}  // namespace

Listing step_listing(const NamedProfile& profile, std::vector<ChartItem> steps) {
  const RunReport& report = profile.timings.report;
  double slowest = 1e-9;
  for (const KernelProfile& kernel : report.kernels) slowest = std::max(slowest, kernel.median_ms);
  return {{{"Kernel", 152},
           {"Layer", 176},
           {"Median", 68, true},
           {"Floor", 60, true},
           {"Bound", 64},
           {"Share", 54, true},
           {"GB/s", 52, true},
           {"GFLOP/s", 66, true},
           {"p90", 58, true},
           {"Precision", 68},
           {"Instructions", 88},
           {"Shapes", 460},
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

}  // namespace spanlight::ui
