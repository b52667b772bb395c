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

std::string memory_text(const MemoryBytes& memory) {
  const auto bytes_text = [](int64_t bytes) { return quantity_text(static_cast<double>(bytes), "B"); };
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

std::string gain_text(const Suggestion& suggestion, const RunReport& profile) {
  return cat("saves ", time_text(suggestion.gain_ms, true), " (", part_of_run(suggestion.gain_ms, profile),
             ')');
}

}  // namespace spanlight
