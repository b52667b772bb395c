// Finds the ops that several blocks share. Blocks that each compute the same, such as a mask, are left with
// one op that has the spans of them all and its home in the first.
#pragma once

#include <unordered_map>

#include "ui/logic/graph/chains.h"

namespace spanlight::ui {

/// Each with the boxes that it lies in: those around all its blocks, without their list.
using SharedOps = std::unordered_map<NodeId, Chain>;

/// Leaves out those in control flow, and those whose operands the first block really makes.
SharedOps shared_ops(const Origins& origins, const StageIndex& stage, Chains& chains);

}  // namespace spanlight::ui
