#include "core/analysis/floors.h"

#include <algorithm>
#include <cmath>

namespace spanlight {
namespace {

/// Below this, a kernel's time goes to cold code, to first misses of the cache and to calling the threads.
constexpr double kLeastWorkMs = 0.001;
/// The time of a shorter kernel is too coarse to refute a peak.
constexpr double kShortestTrustedMs = 0.05;

double milliseconds_for(double amount, double per_second) {
  return per_second > 0 ? 1000 * amount / per_second : 0;
}

double product_ms(const KernelProfile& kernel, const DevicePeaks& peaks) {
  return milliseconds_for(static_cast<double>(kernel.work.product_flops),
                          peak_flops(peaks, kernel.precision));
}

}  // namespace

double Floor::milliseconds() const { return std::max({compute_ms, memory_ms, launch_ms}); }

Bound Floor::bound() const {
  if (std::max(compute_ms, memory_ms) < std::max(launch_ms, kLeastWorkMs)) return Bound::Latency;
  return compute_ms > memory_ms ? Bound::Compute : Bound::Memory;
}

const DevicePeaks* find_peaks(const RunReport& profile, const std::string& device) {
  const auto found = std::ranges::find(profile.peaks, device, &DevicePeaks::device);
  return found == profile.peaks.end() ? nullptr : &*found;
}

double peak_flops(const DevicePeaks& peaks, const std::string& precision) {
  const auto own = peaks.flops_by_precision.find(precision);
  return own != peaks.flops_by_precision.end() ? own->second : peaks.flops_per_second;
}

double peak_bandwidth(const DevicePeaks& peaks, int64_t bytes) {
  if (peaks.cache_rates.empty()) return peaks.bytes_per_second;
  // Between two measured sizes the rate of the smaller holds, which errs towards a lower floor.
  const auto larger = std::ranges::upper_bound(peaks.cache_rates, bytes, {}, &CacheRate::bytes);
  return (larger == peaks.cache_rates.begin() ? larger : larger - 1)->bytes_per_second;
}

double likely_bandwidth(const DevicePeaks& peaks, int64_t bytes) {
  const auto larger = std::ranges::upper_bound(peaks.cache_rates, bytes, {}, &CacheRate::bytes);
  if (larger == peaks.cache_rates.begin() || larger == peaks.cache_rates.end())
    return peak_bandwidth(peaks, bytes);
  const CacheRate& smaller = *(larger - 1);
  // The part of the data that stays in a cache falls as the inverse of its size.
  const auto missed = [&](int64_t size) {
    return 1 - (static_cast<double>(smaller.bytes) / static_cast<double>(size));
  };
  return 1 / std::lerp(1 / smaller.bytes_per_second, 1 / larger->bytes_per_second,
                       missed(bytes) / missed(larger->bytes));
}

int64_t bytes_between_uses(const KernelProfile& kernel, int64_t bytes_between_runs) {
  // A loop comes back to its weights sooner.
  return kernel.rounds > 1 ? kernel.bytes : bytes_between_runs;
}

int64_t bytes_between_runs(const RunReport& profile) {
  int64_t read = 0;
  for (const KernelProfile& kernel : profile.kernels) read += kernel.weight_bytes;
  // Kernels may share a weight, and an embedding reads little of its table.
  return std::min(read, profile.memory.weights) + profile.memory.total() - profile.memory.weights;
}

Floor floor_of(const KernelProfile& kernel, const DevicePeaks& peaks, int64_t bytes_between_runs) {
  const int64_t activations = kernel.bytes - kernel.weight_bytes - kernel.work.io_bytes;
  const int64_t between_uses = bytes_between_uses(kernel, bytes_between_runs);
  const double weights_ms =
      milliseconds_for(static_cast<double>(kernel.weight_bytes), peak_bandwidth(peaks, between_uses));
  const double io_ms =
      milliseconds_for(static_cast<double>(kernel.work.io_bytes), peak_bandwidth(peaks, bytes_between_runs));
  const double activations_ms =
      milliseconds_for(static_cast<double>(activations), peak_bandwidth(peaks, activations));
  return {product_ms(kernel, peaks) + milliseconds_for(kernel.work.other_cost, peaks.flops_per_second),
          weights_ms + io_ms + activations_ms, weights_ms, peaks.launch_ms};
}

Floor likely_floor_of(const KernelProfile& kernel, const DevicePeaks& peaks, int64_t bytes_between_runs) {
  Floor floor = floor_of(kernel, peaks, bytes_between_runs);
  const double weights_ms =
      milliseconds_for(static_cast<double>(kernel.weight_bytes),
                       likely_bandwidth(peaks, bytes_between_uses(kernel, bytes_between_runs)));
  floor.memory_ms += weights_ms - floor.weights_ms;
  floor.weights_ms = weights_ms;
  return floor;
}

void set_floors(RunReport& profile) {
  const int64_t between_runs = bytes_between_runs(profile);
  for (KernelProfile& kernel : profile.kernels) {
    const DevicePeaks* peaks = find_peaks(profile, kernel.device);
    if (peaks == nullptr) continue;
    const Floor floor = floor_of(kernel, *peaks, between_runs);
    kernel.floor_ms = std::min(floor.milliseconds() * kernel.rounds, kernel.median_ms);
    kernel.bound = floor.bound();
  }
}

double excess_over(const DevicePeaks& peaks, const RunReport& profile) {
  const int64_t between_runs = bytes_between_runs(profile);
  double excess = 0;
  for (const KernelProfile& kernel : profile.kernels) {
    // A library may compute fewer FLOPs than are counted for it, and attention skips what its mask hides.
    const bool is_counted_exactly = kernel.backend == kNative && kernel.work.kind != "attention";
    if (kernel.device != peaks.device || !is_counted_exactly || kernel.median_ms < kShortestTrustedMs)
      continue;
    const double least =
        std::max(product_ms(kernel, peaks), floor_of(kernel, peaks, between_runs).weights_ms);
    excess = std::max(excess, least * kernel.rounds / kernel.median_ms);
  }
  return excess;
}

}  // namespace spanlight
