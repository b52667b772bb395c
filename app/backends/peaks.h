// Measures how fast a device computes and how fast it moves memory, for the roofline.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "core/protocol/messages.h"
#include "core/runtime/program.h"

namespace spanlight {

/// Measures each device once for each number of threads.
class Peaks {
 public:
  /// The best of several timed runs of generated kernels. Throws where this machine lacks a device.
  PeaksReport answer(const PeaksRequest& request, const ProgressSink& progress = {});

 private:
  std::map<std::pair<std::string, int>, DevicePeaks> measured_;
};

}  // namespace spanlight
