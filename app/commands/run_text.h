// The parts of what `spanlight run` prints for people.
#pragma once

#include <string>
#include <vector>

#include "core/analysis/change.h"
#include "core/analysis/findings.h"
#include "core/analysis/time_groups.h"

namespace spanlight {

/// A remedy, and the whole run without and with it.
struct Trial {
  std::string flags;
  Change change;
  bool is_steady = true;
};

std::string kernel_table(const RunReport& report, const Origins& origins, SpanNaming naming);
std::string copy_table(const RunReport& report, const Origins& origins, SpanNaming naming);
/// Of the first `most` groups.
std::string group_table(const std::vector<TimeGroup>& groups, Grouping grouping, size_t most);
/// Each remedy with its estimated gain, and with what was measured where it is among the trials.
std::string findings_text(const std::vector<Finding>& findings, const RunReport& report,
                          const std::vector<Trial>& trials);
/// Memory, compile time, the median, and why it may not hold.
std::string summary_text(const RunReport& report);

}  // namespace spanlight
