// What a profile knows of a kernel or a copy before it is timed.
#pragma once

#include "core/runtime/artifact.h"
#include "core/runtime/profile.h"

namespace spanlight {

KernelProfile describe_kernel(const Graph& graph, const PlanStep& step, const Artifact& artifact);
CopyProfile describe_copy(const Graph& graph, const Node& copy);

}  // namespace spanlight
