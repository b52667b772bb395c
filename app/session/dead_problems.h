// Keeps warnings about ops that never run from the user.
#pragma once

#include <span>
#include <vector>

#include "core/lower/pipeline.h"

namespace spanlight {

/// Drops each warning about an op that one of the stages removed as dead. An error stays, since Verify runs
/// the source graph, dead ops and all.
void drop_warnings_of_dead_ops(std::vector<Problem>& problems, std::span<const Stage> stages);

}  // namespace spanlight
