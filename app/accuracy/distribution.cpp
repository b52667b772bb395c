#include "app/accuracy/distribution.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "app/accuracy/output_error.h"

namespace spanlight {
namespace {

constexpr int64_t kBins = 64;
constexpr int64_t kMostPeaks = 128;
constexpr size_t kMostOutliers = 8;
/// Over the upper quartile of the channels. Such a one takes three bits from the others, where all share a
/// scale.
constexpr double kOutlierFactor = 8;

std::vector<int64_t> histogram_of(const Numbers& numbers, const Interval& range) {
  const double width = double{range.high} - range.low;
  const int64_t last = width > 0 ? kBins - 1 : 0;
  const double bins_a_unit = width > 0 ? kBins / width : 0;
  std::vector<int64_t> counts(last + 1);
  Numbers::Buffer buffer;
  for (int64_t block = 0; block < numbers.blocks(); ++block) {
    for (const float number : numbers.block(block, buffer)) {
      if (number >= range.low && number <= range.high)
        ++counts[std::min(static_cast<int64_t>((double{number} - range.low) * bins_a_unit), last)];
    }
  }
  return counts;
}

std::vector<float> peaks_of(const Numbers& numbers, const Interval& range, int64_t axis) {
  const TensorType& type = numbers.tensor.type;
  const int64_t stride = type.strides()[axis];
  std::vector<float> peaks(type.shape[axis]);
  size_t channel = 0;
  int64_t within = 0;
  Numbers::Buffer buffer;
  for (int64_t block = 0; block < numbers.blocks(); ++block) {
    for (const float number : numbers.block(block, buffer)) {
      if (number >= range.low && number <= range.high)
        peaks[channel] = std::max(peaks[channel], std::abs(number));
      if (++within < stride) continue;
      within = 0;
      if (++channel == peaks.size()) channel = 0;
    }
  }
  return peaks;
}

/// A channel that is dead says nothing of what is typical.
double quartile_of_live(std::vector<float> peaks, int64_t quartile) {
  std::erase(peaks, 0.0F);
  if (peaks.empty()) return 0;
  const auto place = peaks.begin() + ((std::ssize(peaks) - 1) * quartile / 4);
  std::ranges::nth_element(peaks, place);
  return *place;
}

void add_channels(Distribution& distribution, const std::vector<float>& peaks) {
  distribution.channels = std::ssize(peaks);
  distribution.channels_per_peak = (distribution.channels + kMostPeaks - 1) / kMostPeaks;
  distribution.typical_peak = quartile_of_live(peaks, 2);
  const double highest_usual = kOutlierFactor * quartile_of_live(peaks, 3);
  std::vector<OutlierChannel>& outliers = distribution.outliers;
  for (int64_t channel = 0; channel < distribution.channels; ++channel) {
    if (channel % distribution.channels_per_peak == 0) distribution.peaks.push_back(0);
    distribution.peaks.back() = std::max<double>(distribution.peaks.back(), peaks[channel]);
    if (peaks[channel] > highest_usual) outliers.push_back({channel, peaks[channel]});
  }
  distribution.outlier_count = std::ssize(outliers);
  std::ranges::stable_sort(outliers, std::greater(), &OutlierChannel::max_abs);
  outliers.resize(std::min(outliers.size(), kMostOutliers));
  outliers.shrink_to_fit();
}

}  // namespace

Distribution measure_distribution(const Numbers& ours, const Numbers& reference, const Interval& range) {
  if (range.low > range.high) return {};
  Distribution distribution{.low = range.low,
                            .high = range.high,
                            .counts = histogram_of(ours, range),
                            .reference_counts = histogram_of(reference, range)};
  if (reference.tensor.type.rank() == 0) return distribution;
  distribution.channel_axis = channel_axis(reference.tensor.type);
  add_channels(distribution, peaks_of(reference, range, distribution.channel_axis));
  return distribution;
}

}  // namespace spanlight
