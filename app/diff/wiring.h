// Compares how two layers connect the layers within them, which their own ops do not show.
#pragma once

#include <string>

#include "app/diff/alignment.h"

namespace spanlight {

/// `bn reads conv → relu`; empty where they connect them alike. So it is where one has a layer that the other
/// lacks, which explains any difference.
std::string wiring_change(const ModelLayers& a, ScopeId layer_a, const ModelLayers& b, ScopeId layer_b,
                          const Alignment& alignment);

}  // namespace spanlight
