#include "core/runtime/default_threads.h"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "core/support/control_groups.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

constexpr int kMostThreads = 1024;

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::max(1, CPU_COUNT(&cores)) : 1;
}

std::string_view openmp_threads() {
  const char* value = std::getenv("OMP_NUM_THREADS");
  return value != nullptr ? value : "";
}

/// A group may run for `quota` microseconds in each `period`. No limit is -1 in version 1, and `max` in 2.
std::optional<int> quota_of(const ControlGroup& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (group.version == 1) {
    quota = number_in(group.folder + "/cpu.cfs_quota_us").value_or(0);
    period = number_in(group.folder + "/cpu.cfs_period_us").value_or(0);
  } else {
    std::ifstream(group.folder + "/cpu.max") >> quota >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, kMostThreads));
}

}  // namespace

int default_threads() {
  if (const std::optional<int> asked = parse_openmp_threads(openmp_threads())) return *asked;
  return std::min(usable_cores(), cpu_quota().value_or(kMostThreads));
}

std::optional<int> parse_openmp_threads(std::string_view value) {
  std::istringstream first(std::string(value.substr(0, value.find(','))));
  int threads = 0;
  std::string rest;
  const bool is_one_number = first >> threads && !(first >> rest);
  return is_one_number && threads >= 1 && threads <= kMostThreads ? std::optional(threads) : std::nullopt;
}

std::string openmp_threads_warning() {
  const std::string_view value = openmp_threads();
  if (value.empty() || parse_openmp_threads(value)) return {};
  return cat("warning: OMP_NUM_THREADS is ignored, since '", value, "' is no number from 1 to ", kMostThreads,
             ".\n");
}

std::optional<int> cpu_quota(const std::string& root) {
  std::optional<int> least;
  for (const ControlGroup& group : control_groups("cpu", root)) {
    if (const std::optional<int> quota = quota_of(group)) least = std::min(least.value_or(*quota), *quota);
  }
  return least;
}

}  // namespace spanlight
