// Estimates what a kernel would take in another precision, or as generated code on another device.
#pragma once

#include <vector>

#include "core/runtime/profile.h"

namespace spanlight {

/// What a good kernel takes for this floor. Less is rarely reached.
double practical_ms(double floor_ms);

/// The time of its work as generated code on the device that has these peaks, for all its rounds.
double predicted_native_ms(const KernelProfile& kernel, const DevicePeaks& peaks, int64_t bytes_between_runs);

/// Whether a rule for the precision would change the kernel. Only the host's generated code gains by one.
bool takes_precision(const KernelProfile& kernel, Precision precision);

/// What a run would save if these kernels, which take the precision, had it. It may be negative.
double predicted_gain_ms(const RunReport& profile, const std::vector<const KernelProfile*>& kernels,
                         Precision precision);

}  // namespace spanlight
