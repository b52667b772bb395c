// Tells whether two bodies that are written differently compute the same, by running both on made-up values.
#pragma once

#include "app/diff/layer_body.h"

namespace spanlight {

struct ProbedBody {
  const LayerBody& body;
  const BodySummary& summary;
  const Origins& origins;
};

enum class ProbeResult : uint8_t { Same, Different, Untested };

/// The two must read and give the same types. No weight of the models is read: those are made up too.
ProbeResult probe(const ProbedBody& a, const ProbedBody& b);

}  // namespace spanlight
