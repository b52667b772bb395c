// Measures how fast a device computes and how fast it moves memory, for the roofline.
#pragma once

#include "core/protocol/reports.h"
#include "core/runtime/program.h"

namespace spanlight {

/// The best of several timed runs of generated kernels. Throws where this machine lacks the device.
DevicePeaks measure_peaks(const VirtualDevice& device, const ProgramOptions& options);

}  // namespace spanlight
