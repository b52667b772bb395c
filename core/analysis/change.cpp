#include "core/analysis/change.h"

#include <algorithm>
#include <cmath>

#include "core/support/quantities.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// A machine drifts this much between two profiles, however steady each one is.
constexpr double kLeastRelativeChange = 0.03;
constexpr double kLeastChangeMs = 0.001;

}  // namespace

bool Change::is_significant() const {
  return !is_estimate() &&
         std::abs(after - before) > std::max({noise, kLeastRelativeChange * before, kLeastChangeMs});
}

std::string Change::verdict() const {
  if (is_estimate()) return "fused: no verdict";
  if (!is_significant()) return "within noise";
  if (before <= 0) return "new";
  if (after <= 0) return "gone";
  const char* direction = after > before ? "slower" : "faster";
  const double ratio = std::max(after / before, before / after);
  if (ratio >= 2) return cat(fixed(ratio, ratio < 10 ? 1 : 0), "× ", direction);
  return cat(fixed(100 * std::abs(after - before) / before, 0), "% ", direction);
}

std::string Change::sentence() const {
  return cat(name, ": ", time_text(before, is_before_estimate), " → ", time_text(after, is_after_estimate),
             ", ", verdict());
}

/// A run adds half a time's spread to the noise, and more where it has so few samples that its median is
/// unsure. A spread beyond the median itself is all stalls, which must not hide a change of many times.
double noise_of(const RunReport& report, double median, double spread) {
  const double samples = std::max(static_cast<double>(report.runs_ms.size()), 1.0);
  return std::min(spread, median) * std::clamp(2 / std::sqrt(samples), 0.5, 0.9);
}

Change whole_run_change(const RunReport& before, const RunReport& after) {
  const auto noise = [](const RunReport& run) { return noise_of(run, run.median_ms, spread(run.runs_ms)); };
  return {"Whole run", before.median_ms, after.median_ms, noise(before) + noise(after)};
}

}  // namespace spanlight
