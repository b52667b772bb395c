// What the window and the command line both say of a run.
#pragma once

#include <string>

#include "core/analysis/findings.h"

namespace spanlight {

/// `393 kB`
std::string bytes_text(int64_t bytes);
/// `630 MB = weights 538 MB + inputs and outputs 92.0 MB + arena 16.9 kB`
std::string memory_text(const MemoryBytes& memory);
/// A sentence with the run's disturbances.
std::string unsteadiness_text(const RunReport& report);
/// `9.10 ms, 91% of the run, most in layers.*.mlp`
std::string extent_text(const Finding& finding, const RunReport& profile);
/// `≈3.50 ms`, for the whole run: a rule may cover more kernels than its finding has.
std::string predicted_run_text(const RuleEdit& edit, const RunReport& profile);
/// `takes the whole run from 10.0 ms to ≈3.50 ms (65% less)`
std::string gain_text(const RuleEdit& edit, const RunReport& profile);

}  // namespace spanlight
