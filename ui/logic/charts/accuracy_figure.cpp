#include "ui/logic/charts/accuracy_figure.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/support/text.h"
#include "ui/logic/deviation.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {

bool is_compared(const Comparison& comparison) {
  return comparison.verdict == Verdict::Matches || comparison.verdict == Verdict::Diverges;
}

std::string verdict_text(const Comparison& comparison) {
  switch (comparison.verdict) {
    case Verdict::Matches:
      return comparison.nans > 0 ? "NaN in both" : comparison.infinities > 0 ? "infinite in both" : "matches";
    case Verdict::Diverges:
      if (comparison.nans > comparison.reference_nans) return "makes NaN";
      return comparison.infinities > comparison.reference_infinities ? "makes infinity" : "diverges";
    case Verdict::NotComparable:
      return "not comparable";
    case Verdict::NoCounterpart:
      return "no counterpart";
  }
  return {};
}

Hue verdict_hue(const Comparison& comparison) { return category_of(grade_of(&comparison)).hue; }

std::string comparison_text(const Comparison& comparison, const Origins& origins, SpanNaming naming) {
  std::string text = cat(comparison.name, ": ", verdict_text(comparison), '\n');
  if (!comparison.spans.empty()) text += origins.name(comparison.spans.front(), naming) + " · ";
  text += shape_text(comparison.type);
  if (is_compared(comparison))
    text +=
        cat("\nError ", number_text(comparison.error), " · tolerance ", number_text(comparison.tolerance));
  return comparison.detail.empty() ? text : cat(text, '\n', comparison.detail);
}

std::optional<ChartItem> first_suspect(const VerifyReport& report) {
  if (report.first_divergence) return report.first_divergence;
  const auto output = std::ranges::find(report.outputs, Verdict::Diverges, &Comparison::verdict);
  if (output != report.outputs.end()) return report.kernels.size() + (output - report.outputs.begin());
  if (report.first_nan && report.first_infinity) return std::min(report.first_nan, report.first_infinity);
  return report.first_nan ? report.first_nan : report.first_infinity;
}

std::string outcome_text(const VerifyReport& report) {
  if (!report.passed) return "Failed";
  const bool compares_any =
      std::ranges::any_of(report.kernels, is_compared) || std::ranges::any_of(report.outputs, is_compared);
  return compares_any ? "Passed" : "Not compared";
}

Figure accuracy_figure(const VerifyReport& report, const Origins& origins, SpanNaming naming) {
  constexpr double kUsualTolerance = 1e-4;
  // Errors may be as large or small as any double, and one such must not flatten the rest.
  constexpr double kLeastShown = 1e-18;
  constexpr double kMostShown = 1e6;
  const auto count = static_cast<ChartItem>(report.kernels.size() + report.outputs.size());
  double least = kMostShown;
  double most = 0;
  for (ChartItem item = 0; item < count; ++item) {
    const Comparison& comparison = comparison_at(report, item);
    for (const double value : {comparison.error, comparison.tolerance}) {
      if (!is_compared(comparison) || value <= 0) continue;
      least = std::min(least, std::max(value, kLeastShown));
      most = std::max(most, std::clamp(value, kLeastShown, kMostShown));
    }
  }
  if (most == 0) least = most = kUsualTolerance;
  // A logarithmic axis has no 0, so what is exact lies on a floor below all errors.
  const double floor = least / 10;
  const double margin = std::max(0.7, count * 0.015);
  Figure figure{.x = {1 - margin, count + margin, Unit::Count},
                .y = logarithmic_axis(floor, most * 10, Unit::Number),
                .keeps_colours = true,
                .zooms = true};
  figure.x.title = "kernels in running order, then outputs";
  figure.y.title = "relative error";
  // The places of the dots that have each tolerance. A 16-bit model alternates between two.
  std::map<double, std::vector<double>> places;
  bool has_exact = false;
  for (ChartItem item = 0; item < count; ++item) {
    const Comparison& comparison = comparison_at(report, item);
    const double place = item + 1;
    if (comparison.verdict == Verdict::NoCounterpart) continue;
    const Category category =
        category_of(is_compared(comparison) ? grade_of(&comparison) : Grade::NotComparable);
    figure.add_key({category.name, category.hue, !is_compared(comparison)});
    if (!is_compared(comparison)) {
      figure.boxes.push_back({item, place - 0.4, place + 0.4, figure.y.low, least, Hue::Grey, true});
      continue;
    }
    figure.dots.push_back(
        {item, place, std::clamp(comparison.error, floor, most), verdict_hue(comparison), 3.2});
    has_exact = has_exact || comparison.error == 0;
    if (comparison.tolerance > 0) places[std::clamp(comparison.tolerance, floor, most)].push_back(place);
  }
  for (const auto& [tolerance, dots] : places) {
    const bool is_common = dots.size() * 10 >= figure.dots.size();
    figure.lines.push_back({.x = {dots.front() - 0.5, dots.back() + 0.5},
                            .y = {tolerance, tolerance},
                            .label = is_common ? "tolerance" : ""});
  }
  if (has_exact)
    figure.lines.push_back({{figure.x.low, figure.x.high}, {floor, floor}, Hue::Sky, true, "exact"});
  figure.tooltip = [&report, &origins, naming](ChartItem item) {
    return comparison_text(comparison_at(report, item), origins, naming);
  };
  return figure;
}

}  // namespace spanlight::ui
