#include "core/tune/tune_wording.h"

#include <array>
#include <charconv>

#include "core/analysis/change.h"
#include "core/protocol/accuracy.h"
#include "core/support/quantities.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// The most exact of the points that are clearly faster than the baseline.
const TunePoint* nearest_miss(const TuneReport& report) {
  const TunePoint* nearest = nullptr;
  for (const TunePoint& point : report.points) {
    const Change change{.before = report.points.front().median_ms, .after = point.median_ms};
    const bool is_faster = change.after < change.before && change.is_significant();
    if (is_faster && point.error > report.max_error && (nearest == nullptr || point.error < nearest->error))
      nearest = &point;
  }
  return nearest;
}

std::string baseline_stays_text(const TuneReport& report) {
  std::string text = cat(report.is_complete ? "Nothing beats" : "Nothing so far beats", " the baseline's ",
                         time_text(report.points.front().median_ms), " within an error of ",
                         tuned_error_text(report.max_error), '.');
  if (const TunePoint* miss = nearest_miss(report))
    text += cat(" The least error of any faster rules is ", tuned_error_text(miss->error), '.');
  return text;
}

}  // namespace

std::string tuned_error_text(double error) {
  if (error >= kWorstError) return "not finite";
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), error, std::chars_format::general, 3).ptr};
}

std::string speed_text(double before_ms, double after_ms) {
  return Change{.before = before_ms, .after = after_ms}.verdict();
}

std::string point_time_text(const TunePoint& point) { return time_text(point.median_ms, !point.is_finalist); }

std::string point_accuracy_text(const TuneReport& report, const TunePoint& point) {
  std::string text = cat("error ", tuned_error_text(point.error));
  if (point.top1_agreement) text += " and top-1 agreement " + share_text(*point.top1_agreement, 1);
  text += cat(" on ", point.samples < report.samples ? cat(point.samples, " of ") : "",
              plural(report.samples, "sample"));
  if (!point.held_out_error) return text;
  return cat(text, "; ", tuned_error_text(*point.held_out_error),
             point.held_out_agreement ? " and " + share_text(*point.held_out_agreement, 1) : "", " on the ",
             report.held_out, " held out");
}

std::string tuning_summary(const TuneReport& report) {
  if (!report.best)
    return cat("No rules so far are within an error of ", tuned_error_text(report.max_error), '.');
  if (*report.best == 0) return baseline_stays_text(report);
  const TunePoint& baseline = report.points.front();
  const TunePoint& best = report.points[*report.best];
  std::string text =
      cat(report.is_complete ? "" : "The best so far, not confirmed: ", time_text(baseline.median_ms), " → ",
          point_time_text(best), ", ", speed_text(baseline.median_ms, best.median_ms), ", with an error of ",
          tuned_error_text(best.error), '.');
  if (baseline.error <= report.max_error) return text;
  return cat(text, " The baseline's error (", tuned_error_text(baseline.error), ") is over the limit.");
}

std::vector<std::string> tuning_notes(const TuneReport& report) {
  std::vector<std::string> notes = report.notes;
  if (!report.disturbances.empty()) {
    notes.push_back(cat("The times are unsteady: ", join(report.disturbances, "; "),
                        ". The ranking goes by the runs that were disturbed least."));
  }
  return notes;
}

}  // namespace spanlight
