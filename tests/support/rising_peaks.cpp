// Makes a worker whose peaks are made up: far too low at first, as on a very busy machine, and then high.
#include <algorithm>
#include <array>

#include "app/backends/peaks.h"

namespace spanlight {

DevicePeaks measure_peaks(const std::string& device, int /*threads*/) {
  // The third shows a measurement that was not needed.
  constexpr std::array kFlopsPerSecond{1e6, 2e12, 4e12};
  static size_t measurements = 0;
  const size_t turn = std::min(measurements++, kFlopsPerSecond.size() - 1);
  return {.device = device, .flops_per_second = kFlopsPerSecond.at(turn), .bytes_per_second = 1e12};
}

}  // namespace spanlight
