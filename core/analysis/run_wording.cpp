#include "core/analysis/run_wording.h"

#include <vector>

#include "core/support/quantities.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

std::string part_of_run(double milliseconds, const RunReport& profile) {
  return fixed(100 * milliseconds / accounted_ms(profile), 0) + '%';
}

}  // namespace

std::string bytes_text(int64_t bytes) { return quantity_text(static_cast<double>(bytes), "B"); }

std::string memory_text(const MemoryBytes& memory) {
  std::vector<std::string> parts;
  for (const auto& [name, bytes] : {std::pair{"weights ", memory.weights},
                                    {"state ", memory.state},
                                    {"inputs and outputs ", memory.io},
                                    {"arena ", memory.arena}}) {
    if (bytes > 0) parts.push_back(name + bytes_text(bytes));
  }
  return cat(bytes_text(memory.total()), parts.empty() ? "" : " = ", join(parts, " + "));
}

std::string unsteadiness_text(const RunReport& report) {
  return cat("These times are unsteady: ", join(report.disturbances, "; "), '.');
}

std::string extent_text(const Finding& finding, const RunReport& profile) {
  return cat(time_text(finding.time_ms), ", ", part_of_run(finding.time_ms, profile), " of the run, ",
             finding.kernels.size() > 1 ? "most in " : "in ", finding.place);
}

std::string predicted_run_text(const RuleEdit& edit, const RunReport& profile) {
  return time_text(profile.median_ms * (1 - (edit.gain_ms / accounted_ms(profile))), true);
}

std::string gain_text(const RuleEdit& edit, const RunReport& profile) {
  return cat("takes the whole run from ", time_text(profile.median_ms), " to ",
             predicted_run_text(edit, profile), " (", part_of_run(edit.gain_ms, profile), " less)");
}

}  // namespace spanlight
