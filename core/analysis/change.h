// Says whether a time differs between two runs by more than their noise.
#pragma once

#include <string>

#include "core/runtime/profile.h"

namespace spanlight {

/// One time in both runs, in milliseconds.
struct Change {
  std::string name;
  double before = 0;
  double after = 0;
  /// A difference up to this says nothing.
  double noise = 0;
  /// A share of a fused kernel was never measured, and so gets no verdict.
  bool is_before_estimate = false;
  bool is_after_estimate = false;

  bool is_estimate() const { return is_before_estimate || is_after_estimate; }
  bool is_significant() const;
  /// `22% slower`, `3.1× faster`, `within noise`, `fused: no verdict`
  std::string verdict() const;
  /// `layer2: 4.10 ms → 5.00 ms, 22% slower`
  std::string sentence() const;
};

/// What a time of `report`, with this spread, adds to the noise of a change.
double noise_of(const RunReport& report, double median, double spread);

Change whole_run_change(const RunReport& before, const RunReport& after);

}  // namespace spanlight
