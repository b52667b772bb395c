// A kernel's time is its floor and a rest. A precision moves the floor, by the peak of its instructions and
// the size of its weights, and the rest shrinks less than the floor does. docs/profiling.md says how near
// these estimates came.
#include "core/analysis/predictions.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/floors.h"

namespace spanlight {
namespace {

using enum Precision;

constexpr double kPracticalEfficiency = 0.7;
/// A floor of half leaves 60% of the rest.
constexpr double kRestExponent = 0.75;

/// With the scales of its groups.
double bytes_per_weight(Precision precision) {
  if (precision == W4) return 0.53;
  return precision == BFloat16 || precision == Float16 ? 2 : 1;
}

/// The `arithmetic_cost` of making a float of one code as it is loaded.
double widening_cost(Precision precision) {
  if (precision == W4) return 4;
  return precision == W8 ? 3 : 0;
}

KernelProfile in_precision(const KernelProfile& kernel, Precision precision) {
  const auto weights = static_cast<double>(kernel.work.weight_elements);
  KernelProfile changed{.rounds = kernel.rounds,
                        .precision = to_string(precision),
                        .weight_bytes = std::llround(weights * bytes_per_weight(precision)),
                        .work = kernel.work};
  changed.bytes = kernel.bytes - kernel.weight_bytes + changed.weight_bytes;
  // Winograd's method is only for float32.
  changed.work.product_flops = kernel.work.direct_flops;
  changed.work.other_cost += weights * widening_cost(precision);
  return changed;
}

}  // namespace

double practical_ms(double floor_ms) { return floor_ms / kPracticalEfficiency; }

double predicted_native_ms(const KernelProfile& kernel, const DevicePeaks& peaks,
                           int64_t bytes_between_runs) {
  return practical_ms(likely_floor_of(kernel, peaks, bytes_between_runs).milliseconds()) * kernel.rounds;
}

bool takes_precision(const KernelProfile& kernel, Precision precision) {
  const bool is_generated_for_host = kernel.backend == kNative && parse_device(kernel.device).is_host();
  if (!is_generated_for_host || kernel.work.product_flops == 0 || kernel.precision == to_string(precision))
    return false;
  if (precision == BFloat16) return true;
  if (kernel.work.weight_elements == 0) return false;
  return precision == Int8 || kernel.work.kind == "matmul";
}

double predicted_gain_ms(const RunReport& profile, const std::vector<const KernelProfile*>& kernels,
                         Precision precision) {
  const DevicePeaks* peaks = find_peaks(profile, to_string(VirtualDevice::host()));
  // Without instructions of their own these run in a portable form, which is slower than float32.
  const bool needs_instructions = precision == BFloat16 || precision == Int8;
  if (peaks == nullptr || (needs_instructions && !peaks->flops_by_precision.contains(to_string(precision))))
    return 0;
  const int64_t between_runs_now = bytes_between_runs(profile);
  int64_t between_runs = between_runs_now;
  for (const KernelProfile* kernel : kernels)
    between_runs += in_precision(*kernel, precision).weight_bytes - kernel->weight_bytes;
  double gain = 0;
  for (const KernelProfile* kernel : kernels) {
    if (kernel->floor_ms <= 0) continue;
    const double floor_now =
        std::min(likely_floor_of(*kernel, *peaks, between_runs_now).milliseconds() * kernel->rounds,
                 kernel->median_ms);
    const double floor =
        likely_floor_of(in_precision(*kernel, precision), *peaks, between_runs).milliseconds() *
        kernel->rounds;
    // Much of a Winograd kernel's rest is its transforms, which go with it.
    const double share =
        static_cast<double>(kernel->work.product_flops) / static_cast<double>(kernel->work.direct_flops);
    const double kept =
        kernel->work.kind == "convolution" && !pairs_terms(*kernel) ? std::min(share, 1.0) : 1;
    const double rest = (kernel->median_ms - floor_now) * kept * std::pow(floor / floor_now, kRestExponent);
    gain += kernel->median_ms - floor - rest;
  }
  return gain;
}

}  // namespace spanlight
