// Puts a run's top labels or tokens into words, alike for the window and the command line.
#pragma once

#include <string>

#include "core/runtime/prediction.h"

namespace spanlight {

/// `Top labels`, `Next token`. It says so where the inputs were made up.
std::string prediction_heading(const Prediction& prediction);
/// One line: `tabby 61.2%, tiger cat 20.9%`. Tokens stand in quotes, since their spaces matter.
std::string prediction_text(const Prediction& prediction);

}  // namespace spanlight
