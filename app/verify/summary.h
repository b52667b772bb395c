// Puts the findings of a verification into a few sentences.
#pragma once

#include <string>

#include "app/verify/kernel_check.h"
#include "core/protocol/reports.h"

namespace spanlight {

/// `reference_failure` says why LibTorch stopped before the end, and is empty where it did not.
std::string summarise(const VerifyReport& report, const std::string& reference_failure,
                      const HighestCosts& costs, const Origins& origins);

/// A share as a percentage with two significant digits: `0.25%`.
std::string percent_text(double share);

}  // namespace spanlight
