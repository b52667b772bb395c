#include "core/protocol/accuracy_text.h"

#include <array>
#include <charconv>
#include <cmath>

#include "core/support/text.h"

namespace spanlight {
namespace {

std::string with_digits(double number, int digits) {
  std::array<char, 32> text{};
  return {
      text.data(),
      std::to_chars(text.data(), text.data() + text.size(), number, std::chars_format::general, digits).ptr};
}

}  // namespace

std::string decibels_text(double decibels) {
  if (decibels >= kMostDecibels) return "exact";
  // Adding 0 turns -0 into 0.
  return decibels <= -kMostDecibels ? "lost" : fixed(decibels + 0.0, 1) + " dB";
}

std::string relative_error_text(double error) {
  if (error >= kWorstError) return "not finite";
  return error > 0 && error < 1e-5 ? with_digits(error, 2) : magnitude_text(error * 100) + '%';
}

std::string magnitude_text(double magnitude) {
  return std::abs(magnitude) >= 100 && std::abs(magnitude) < 1e7 ? fixed(magnitude, 0)
                                                                 : with_digits(magnitude, 3);
}

std::string outliers_text(const Distribution& distribution) {
  constexpr size_t kMostNamed = 4;
  if (distribution.outliers.empty()) return "no outlier channels";
  std::vector<std::string> channels;
  for (const OutlierChannel& outlier : distribution.outliers) {
    if (channels.size() < kMostNamed) channels.push_back(cat(outlier.channel));
  }
  if (const int64_t more = distribution.outlier_count - std::ssize(channels); more > 0)
    channels.push_back(cat(more, " more"));
  const std::string last = channels.back();
  channels.pop_back();
  return cat("outliers in ", channels.empty() ? "channel " : cat("channels ", join(channels, ", "), " and "),
             last, ", up to ", fixed(outlier_factor(distribution), 0), " times a typical channel's peak");
}

double outlier_factor(const Distribution& distribution) {
  return distribution.outliers.empty() ? 0
                                       : distribution.outliers.front().max_abs / distribution.typical_peak;
}

const Distribution* operand_distribution(const AccuracyReport& report, const LayerAccuracy& layer) {
  if (layer.operand) return &report.layers.at(*layer.operand).distribution;
  return layer.operand_input ? &report.inputs.at(*layer.operand_input) : nullptr;
}

}  // namespace spanlight
