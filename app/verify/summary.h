// Puts the findings of a verification into a few sentences.
#pragma once

#include <string>

#include "core/protocol/reports.h"

namespace spanlight {

/// `reference_failure` says why LibTorch stopped before the end, and is empty where it did not.
std::string summarise(const VerifyReport& report, const std::string& reference_failure,
                      const Origins& origins);

}  // namespace spanlight
