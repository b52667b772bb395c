// The most that a device was measured to compute and to move.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace spanlight {

/// How fast data moves that is small enough to stay in some cache.
struct CacheRate {
  int64_t bytes = 0;
  double bytes_per_second = 0;
};

struct DevicePeaks {
  std::string device;
  /// In float32, with a fused multiply-add counted as two.
  double flops_per_second = 0;
  /// From main memory.
  double bytes_per_second = 0;
  /// How the two were measured.
  std::string method;
  /// The roof of each precision whose products have instructions of their own here: `bfloat16`, `int8`. Any
  /// other has that of float32.
  std::map<std::string, double> flops_by_precision;
  /// By rising size. The last is the size at which `bytes_per_second` was measured.
  std::vector<CacheRate> cache_rates;
  /// What a kernel takes that does next to nothing.
  double launch_ms = 0;
};

}  // namespace spanlight
