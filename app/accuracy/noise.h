// Sums over the elements of tensors: how far one reaches, and how far it lies from a reference.
#pragma once

#include <cstdint>
#include <limits>

#include "app/accuracy/numbers.h"
#include "app/verify/non_finite.h"

namespace spanlight {

class ThreadPool;

/// The least and the greatest finite number. With none, `low` is above `high`.
struct Interval {
  float low = std::numeric_limits<float>::infinity();
  float high = -std::numeric_limits<float>::infinity();

  void add(const Interval& other);
  double max_abs() const;
};

struct Extent {
  Interval finite;
  /// Without the numbers that are as low as a mask's.
  Interval above_masks;
  NonFinite counts;

  void add(const Extent& other);
};

/// `pool` may be null, here and below.
Extent measure_extent(const Numbers& numbers, ThreadPool* pool);

/// Over the elements at which the reference is finite, and no mask.
struct Noise {
  /// The sums of the squares of the reference, and of the differences from it.
  double signal = 0;
  double noise = 0;
  int64_t compared = 0;
  /// The elements that are infinite or NaN, and so are in neither sum.
  int64_t lost = 0;
  Interval reference;

  void add(const Noise& other);
  /// The root mean square of the differences, over that of the reference. At most kWorstError.
  double error() const;
  /// The ratio of signal to noise, within ±kMostDecibels.
  double decibels() const;
};

/// Both lie alike in memory. An element of the reference at or below `mask_level` is a mask's. With
/// `overwrites_reference`, the reference then takes the numbers of `ours`.
Noise measure_noise(const Numbers& ours, const Numbers& reference, float mask_level, ThreadPool* pool,
                    bool overwrites_reference = false);

/// A mask level for a value that is not known to hold a mask. No real number is as low.
inline constexpr float kCertainMaskLevel = -1e30F;

}  // namespace spanlight
