// Reads and spells the figures of an AccuracyReport, alike in the window and on the command line.
#pragma once

#include <string>

#include "core/protocol/accuracy.h"

namespace spanlight {

/// `41.3 dB`, or at the two ends `exact` and `lost`.
std::string decibels_text(double decibels);
/// `0.25%`, or `not finite`.
std::string relative_error_text(double error);
/// `0.0123`, `71234`, `3.4e+38`
std::string magnitude_text(double magnitude);
/// `outliers in channels 7 and 19, up to 96 times a typical channel's peak`, or `no outlier channels`.
std::string outliers_text(const Distribution& distribution);

/// The largest magnitude of its channels over a typical one's. 0 where none is an outlier.
double outlier_factor(const Distribution& distribution);
/// That of the layer or input that `layer` reads. Null where it has none.
const Distribution* operand_distribution(const AccuracyReport& report, const LayerAccuracy& layer);

}  // namespace spanlight
