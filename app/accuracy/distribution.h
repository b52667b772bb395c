// How the values of a tensor and of its reference are spread, and which channels hold the outliers.
#pragma once

#include "app/accuracy/noise.h"
#include "core/protocol/accuracy.h"

namespace spanlight {

/// Both lie alike in memory. `range` is that of both, and what lies outside it is left out.
Distribution measure_distribution(const Numbers& ours, const Numbers& reference, const Interval& range);

}  // namespace spanlight
