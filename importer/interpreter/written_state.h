// Ends the model's graph, with the buffers that it writes as its state; see core/ir/state.h.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "importer/interpreter/regions.h"

namespace spanlight {

/// By a buffer's key, its last value. Absent where that is not known.
using WrittenBuffers = std::map<std::string, std::optional<Value>>;

/// A buffer gets `state` and `store_state` where it can reach an output, in this run or a later one. Any
/// other is only marked, and so is one that control flow reads, whose regions have constants of their own.
Graph graph_with_state(Regions& regions, const std::vector<Value>& outputs, const WrittenBuffers& written);

}  // namespace spanlight
