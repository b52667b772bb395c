// What the window and the command line both say of a search for faster rules.
#pragma once

#include <string>
#include <vector>

#include "core/protocol/tune.h"

namespace spanlight {

/// `0.0123`, `1.2e-06`, or `not finite` for an output that overflows.
std::string tuned_error_text(double error);
/// `2.9× faster`, `12% slower`, `within noise`
std::string speed_text(double before_ms, double after_ms);

/// `23.1 ms`, with `≈` where it is no finalist's.
std::string point_time_text(const TunePoint& point);
/// `error 0.021 and top-1 agreement 100.0% on 8 samples`, and the same for those that were held out.
std::string point_accuracy_text(const TuneReport& report, const TunePoint& point);

/// The outcome, in a sentence or two.
std::string tuning_summary(const TuneReport& report);
/// The report's notes, and a sentence where its times are unsteady.
std::vector<std::string> tuning_notes(const TuneReport& report);

}  // namespace spanlight
