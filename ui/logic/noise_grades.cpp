#include "ui/logic/noise_grades.h"

#include <algorithm>
#include <array>

#include "core/protocol/accuracy_text.h"

namespace spanlight::ui {
namespace {

struct NoiseGrade {
  /// It holds the ratios above this.
  double floor = 0;
  const char* name = "";
  Hue hue = Hue::Grey;
};

/// float16 rounds at about 70 dB, bfloat16 at 52 and int8 at 40.
constexpr std::array<NoiseGrade, 6> kNoiseGrades{{{45, "over 45 dB", Hue::Blue},
                                                  {35, "35 to 45 dB", Hue::Sky},
                                                  {25, "25 to 35 dB", Hue::Yellow},
                                                  {15, "15 to 25 dB", Hue::Orange},
                                                  {-kMostDecibels, "under 15 dB", Hue::Vermilion},
                                                  {-2 * kMostDecibels, "infinity or NaN", Hue::Purple}}};

size_t noise_grade(double decibels) {
  const auto holds = [&](const NoiseGrade& grade) { return decibels > grade.floor; };
  return std::ranges::find_if(kNoiseGrades, holds) - kNoiseGrades.begin();
}

bool overflows_first(const AccuracyReport& report, size_t layer) {
  return report.first_overflow && report.first_overflow->layer == layer;
}

}  // namespace

std::optional<double> decibels_of(const AccuracyReport& report, size_t layer, NoiseKind kind) {
  return kind == NoiseKind::Own ? report.layers[layer].own_sqnr_db : report.layers[layer].sqnr_db;
}

Category noise_category(double decibels) {
  const NoiseGrade& grade = kNoiseGrades.at(noise_grade(decibels));
  return {grade.name, grade.hue};
}

Overlay noise_overlay(const AccuracyReport& report, NoiseKind kind) {
  Overlay overlay{.unmarked = "not measured"};
  for (const NoiseGrade& grade : kNoiseGrades) overlay.categories.push_back({grade.name, grade.hue});
  for (size_t index = 0; index < report.layers.size(); ++index) {
    const LayerAccuracy& layer = report.layers[index];
    if (overflows_first(report, index)) {
      overlay.marks.push_back(
          {kNoiseGrades.size() - 1, "overflows", 2 * kMostDecibels, layer.spans, layer.nodes});
    } else if (const std::optional<double> decibels = decibels_of(report, index, kind)) {
      overlay.marks.push_back(
          {noise_grade(*decibels), decibels_text(*decibels), -*decibels, layer.spans, layer.nodes});
    }
  }
  return overlay;
}

}  // namespace spanlight::ui
