#include "core/runtime/steadiness.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <optional>
#include <sstream>

#include "core/runtime/profile.h"
#include "core/support/control_groups.h"
#include "core/support/quantities.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

constexpr double kMostLost = 0.1;
/// In a shorter span, one tick, or a wait while the counters are read, is more than `kMostLost`.
constexpr double kFewestTicks = 10;
constexpr double kMostSpread = 0.15;
/// Of the time of all equal kernels, the part by which they may differ from their own medians.
constexpr double kMostDisagreement = 0.15;
/// Shorter times differ by the state of the caches, and by the clock itself.
constexpr double kShortestJudgedMs = 0.02;
constexpr size_t kFewestJudged = 4;

double tick_ms() { return 1000 / static_cast<double>(sysconf(_SC_CLK_TCK)); }

/// The second number of a thread's `schedstat` is its wait for a core, in nanoseconds.
double waited_ms(const std::string& root) {
  double total = 0;
  std::error_code ignored;
  for (const auto& thread : std::filesystem::directory_iterator(root + "/proc/self/task", ignored)) {
    double ran = 0;
    double waited = 0;
    std::ifstream(thread.path() / "schedstat") >> ran >> waited;
    total += waited / 1e6;
  }
  return total;
}

/// The 14th and 15th fields of `stat`. The second is a name in brackets, which may hold spaces.
double own_ms(const std::string& root) {
  constexpr int kFieldsAfterName = 11;
  std::string line;
  std::getline(std::ifstream(root + "/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string skipped;
  for (int field = 0; field < kFieldsAfterName; ++field) fields >> skipped;
  double user = 0;
  double system = 0;
  fields >> user >> system;
  return (user + system) * tick_ms();
}

double throttled_ms(const std::string& root) {
  double most = 0;
  for (const ControlGroup& group : control_groups("cpu", root)) {
    const bool is_old = group.version == 1;
    const auto count = number_in(group.folder + "/cpu.stat", is_old ? "throttled_time" : "throttled_usec");
    most = std::max(most, static_cast<double>(count.value_or(0)) / (is_old ? 1e6 : 1e3));
  }
  return most;
}

void add_core_times(const std::string& root, CpuTimes& times) {
  cpu_set_t usable;
  const bool knows_usable = sched_getaffinity(0, sizeof usable, &usable) == 0;
  std::ifstream lines(root + "/proc/stat");
  std::string line;
  // The first line adds up those of the cores: `cpu3 USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ STEAL`.
  std::getline(lines, line);
  while (std::getline(lines, line) && line.starts_with("cpu")) {
    std::istringstream fields(line.substr(3));
    size_t core = 0;
    std::array<double, 8> ticks{};
    fields >> core;
    for (double& count : ticks) fields >> count;
    if (knows_usable && !CPU_ISSET(core, &usable)) continue;
    times.others += (ticks[0] + ticks[1] + ticks[2]) * tick_ms();
    times.stolen += ticks.back() * tick_ms();
  }
}

std::optional<std::string> spread_of_runs(const std::vector<double>& runs_ms) {
  const double median = quantile(runs_ms, 0.5);
  const bool is_wide = spread(runs_ms) > std::max(kMostSpread * median, kShortestJudgedMs);
  if (runs_ms.size() < kFewestJudged || !is_wide) return std::nullopt;
  return cat("half of the runs lie outside ", time_text(quantile(runs_ms, 0.25)), " to ",
             time_text(quantile(runs_ms, 0.75)));
}

std::optional<std::string> disagreement(const std::vector<std::vector<double>>& equal_kernels,
                                        double run_ms) {
  double total = 0;
  double deviation = 0;
  double worst_deviation = 0;
  const std::vector<double>* worst = nullptr;
  for (const std::vector<double>& times : equal_kernels) {
    const double median = quantile(times, 0.5);
    if (times.size() < kFewestJudged || median < kShortestJudgedMs) continue;
    double own = 0;
    for (const double time : times) own += std::abs(time - median);
    total += std::accumulate(times.begin(), times.end(), 0.0);
    deviation += own;
    if (own <= worst_deviation) continue;
    worst_deviation = own;
    worst = &times;
  }
  // A few small kernels say nothing of the whole run.
  if (worst == nullptr || deviation <= kMostDisagreement * std::max(total, run_ms / 2)) return std::nullopt;
  const auto [fastest, slowest] = std::ranges::minmax(*worst);
  return cat(worst->size(), " equal kernels took from ", time_text(fastest), " to ", time_text(slowest));
}

}  // namespace

CpuTimes read_cpu_times(const std::string& root) {
  CpuTimes times{.waited = waited_ms(root), .others = -own_ms(root), .stolen = throttled_ms(root)};
  add_core_times(root, times);
  return times;
}

double lost_fraction(const CpuTimes& before, const CpuTimes& after, double elapsed_ms, int threads) {
  if (elapsed_ms < kFewestTicks * tick_ms()) return 0;
  // The system counts in whole ticks, so one of them may have passed before the first reading.
  const auto beyond_a_tick = [](double milliseconds) { return std::max(milliseconds - tick_ms(), 0.0); };
  const double crowded_out =
      std::clamp(after.waited - before.waited, 0.0, beyond_a_tick(after.others - before.others));
  const double lost = crowded_out + beyond_a_tick(after.stolen - before.stolen);
  return std::min(lost / (elapsed_ms * threads), 1.0);
}

double LoadWatch::lost_fraction(int threads) const {
  const double elapsed = elapsed_.milliseconds();
  return spanlight::lost_fraction(start_, read_cpu_times(), elapsed, threads);
}

std::vector<std::string> find_disturbances(double lost_fraction, const std::vector<double>& runs_ms,
                                           const std::vector<std::vector<double>>& equal_kernels) {
  std::vector<std::string> signs;
  if (lost_fraction > kMostLost)
    signs.push_back(cat("other work took ", fixed(100 * lost_fraction, 0), "% of the threads' time"));
  for (const auto& sign : {spread_of_runs(runs_ms), disagreement(equal_kernels, quantile(runs_ms, 0.5))}) {
    if (sign) signs.push_back(*sign);
  }
  return signs;
}

}  // namespace spanlight
