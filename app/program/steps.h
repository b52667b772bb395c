// Walks the steps that a final graph runs as.
#pragma once

#include <functional>

#include "core/runtime/plan.h"

namespace spanlight {

/// In the order they run, each step's regions just before it. `visit` also gets the graph that holds the
/// step.
inline void for_each_step(const Graph& graph,
                          const std::function<void(const Graph&, const PlanStep&)>& visit) {
  for (const PlanStep& step : make_plan(graph).steps) {
    for (const auto& region : step.node->regions) for_each_step(*region, visit);
    visit(graph, step);
  }
}

}  // namespace spanlight
