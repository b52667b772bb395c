// Follows each imported op through the stages, to where it runs.
#pragma once

#include <vector>

#include "core/lower/pipeline.h"
#include "core/protocol/offloads.h"

namespace spanlight {

/// `stages` lead from `imported` to `final`.
OffloadReport report_offloads(const Graph& imported, const std::vector<Stage>& stages);

}  // namespace spanlight
