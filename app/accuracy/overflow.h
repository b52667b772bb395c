// Finds where a model first overflows, and a rule that would keep it from that.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/accuracy/probes.h"

namespace spanlight {

/// Among the probes. An infinity that the reference has too is no overflow.
std::optional<size_t> first_overflow(const std::vector<Probe>& probes);

/// The largest magnitude that the reference has for the probe's value. Absent where it has no finite one.
std::optional<double> true_magnitude(const std::vector<Probe>& probes, const Probe& probe);

/// The glob of a float32 rule that covers all that holds or reads a value too large for float16. Empty where
/// no value is known to be.
std::string remedy_glob(const std::vector<Probe>& probes, const Origins& origins);

}  // namespace spanlight
