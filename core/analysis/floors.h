// The least time that a device's measured peaks allow a kernel, and which of them sets it.
//
// Data moves at the rate of the smallest cache that can hold it until it is used again. For a kernel's
// activations that is their own size, since the kernel before has just written them. A weight, an input or an
// output is next used in the following run, so for those it is all that a run touches.
#pragma once

#include <string>

#include "core/runtime/profile.h"

namespace spanlight {

/// For one round of a kernel, in milliseconds.
struct Floor {
  double compute_ms = 0;
  double memory_ms = 0;
  /// The part of `memory_ms` that reads weights.
  double weights_ms = 0;
  double launch_ms = 0;

  double milliseconds() const;
  Bound bound() const;
};

/// Null where the profile has none of that device.
const DevicePeaks* find_peaks(const RunReport& profile, const std::string& device);
/// That of float32, unless the device has instructions for the precision.
double peak_flops(const DevicePeaks& peaks, const std::string& precision);
/// The rate of data of which `bytes` are in use.
double peak_bandwidth(const DevicePeaks& peaks, int64_t bytes);
/// What such data is likely to reach. Between two measured sizes, that is less than `peak_bandwidth`.
double likely_bandwidth(const DevicePeaks& peaks, int64_t bytes);
/// All the weights that a run reads, with its inputs, outputs, state and arena.
int64_t bytes_between_runs(const RunReport& profile);

/// The kernel need not be on that device, or be one that ever ran.
Floor floor_of(const KernelProfile& kernel, const DevicePeaks& peaks, int64_t bytes_between_runs);
/// The same for predictions, with the weights read at their `likely_bandwidth`.
Floor likely_floor_of(const KernelProfile& kernel, const DevicePeaks& peaks, int64_t bytes_between_runs);
/// All that is touched until the kernel reads a weight again.
int64_t bytes_between_uses(const KernelProfile& kernel, int64_t bytes_between_runs);

/// Sets `floor_ms` and `bound` from the profile's peaks. A kernel that beats the peaks gets its own time
/// as its floor, so a floor tells no peak.
void set_floors(RunReport& profile);

/// How many times as fast as the peaks allow the device's fastest kernel was, by the work that is known
/// exactly. Above 1, the peaks are too low.
double excess_over(const DevicePeaks& peaks, const RunReport& profile);

}  // namespace spanlight
