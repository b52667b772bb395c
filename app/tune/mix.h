// Picks a setting for each layer, so that the estimated time is least within an estimated noise.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace spanlight::tuning {

/// Equal layers that nothing has told apart yet, which take one setting together.
struct Block {
  struct Offer {
    double ms = 0;
    double noise = 0;
  };

  size_t layers = 0;
  /// By setting.
  std::vector<Offer> offers;
};

struct MixProblem {
  /// In the order that they first run.
  std::vector<Block> blocks;
  double most_noise = 0;
  /// What it costs to follow one setting by another: a conversion, and a rule to read.
  double switch_ms = 0;
  /// By two settings, the copy that each layer needs where one follows the other.
  std::vector<std::vector<double>> copy_ms;
};

struct Mix {
  /// By block.
  std::vector<size_t> settings;
  /// With the switches and copies.
  double ms = 0;
  double noise = 0;
};

/// Absent where even the most exact settings are too noisy. There must be a block.
std::optional<Mix> fastest_mix(const MixProblem& problem);

}  // namespace spanlight::tuning
