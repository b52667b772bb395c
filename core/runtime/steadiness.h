// Tells whether a measurement can be trusted: whether the machine was busy, and whether its times agree.
#pragma once

#include <string>
#include <vector>

#include "core/support/stopwatch.h"

namespace spanlight {

/// What the system has counted so far, in milliseconds.
struct CpuTimes {
  /// How long this process's threads were ready to run, and had no core.
  double waited = 0;
  /// How long the cores that it may use worked for other processes.
  double others = 0;
  /// How long a hypervisor or a control group's quota kept those cores from it.
  double stolen = 0;
};

/// What the system does not tell is 0. `root` holds `proc` and `sys`.
CpuTimes read_cpu_times(const std::string& root = "");

/// The part of the threads' time that was taken from them between two readings. Threads that only wait for
/// one another, as ours and a library's may, lose nothing.
double lost_fraction(const CpuTimes& before, const CpuTimes& after, double elapsed_ms, int threads);

/// Follows the machine's load from its construction on.
class LoadWatch {
 public:
  double lost_fraction(int threads) const;

 private:
  CpuTimes start_ = read_cpu_times();
  Stopwatch elapsed_;
};

/// Each sign that the times will not hold, in a clause. `equal_kernels` has the median times of each set of
/// kernels that run the same code.
std::vector<std::string> find_disturbances(double lost_fraction, const std::vector<double>& runs_ms,
                                           const std::vector<std::vector<double>>& equal_kernels);

}  // namespace spanlight
