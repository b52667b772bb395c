// Measures how fast a device computes and how fast it moves memory, for the roofline and the kernels' floors.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "core/runtime/program.h"

namespace spanlight {

/// The best of several timed runs of generated kernels. It takes about half a second. Throws where this
/// machine lacks the device.
DevicePeaks measure_peaks(const std::string& device, int threads);

/// Keeps the peaks of each device, for each number of threads.
class Peaks {
 public:
  using Measure = std::function<DevicePeaks(const std::string& device, int threads)>;

  explicit Peaks(Measure measure = measure_peaks) : measure_(std::move(measure)) {}

  /// Gives a profile the peaks of its devices, and each kernel its floor. Peaks that a kernel beats were
  /// measured while the machine was busy, so they are measured again, and the higher ones count.
  void add_floors(RunReport& profile, const ProgressSink& progress = {});

 private:
  struct Measured {
    DevicePeaks peaks;
    /// A kernel has been this many times as fast as they allow, and measuring again did not change that.
    double tolerated_excess = 1;
  };

  const DevicePeaks& peaks_for(const RunReport& profile, const std::string& device,
                               const ProgressSink& progress);

  Measure measure_;
  std::map<std::pair<std::string, int>, Measured> measured_;
};

}  // namespace spanlight
