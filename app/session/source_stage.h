// Shows a source graph as a stage, so that every view of the IR works on it too.
#pragma once

#include "core/ir/graph.h"
#include "importer/source_graph.h"

namespace spanlight {

/// Each op becomes an `opaque` node that is only to be looked at. Where the file has no static type for a
/// value, that of the equal value in `imported`, which may be null, stands in.
Graph source_stage(const SourceModel& model, const Graph* imported);

}  // namespace spanlight
