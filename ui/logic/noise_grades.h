// Grades the layers of an AccuracyReport by their noise, for the colours of every view.
#pragma once

#include <optional>

#include "core/protocol/accuracy.h"
#include "ui/logic/overlay.h"

namespace spanlight::ui {

enum class NoiseKind : uint8_t { Own, Accumulated };

/// Absent for the own noise of a layer that reads nothing finite.
std::optional<double> decibels_of(const AccuracyReport& report, size_t layer, NoiseKind kind);
Category noise_category(double decibels);

Overlay noise_overlay(const AccuracyReport& report, NoiseKind kind);

}  // namespace spanlight::ui
