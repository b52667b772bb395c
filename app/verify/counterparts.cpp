#include "app/verify/counterparts.h"

#include <algorithm>

#include "core/runtime/plan.h"

namespace spanlight {

Counterparts::Counterparts(const Graph& graph) {
  for (const PlanStep& outer : make_plan(graph).steps) {
    const size_t position = graph.position(outer.node->id);
    for (const auto& region : outer.node->regions)
      for_each_step(*region, [&](const Graph&, const PlanStep& inner) { add(inner, position); });
    add(outer, position);
  }
  for (const auto& [value, counterpart] : counterparts_) {
    if (!counterpart.result) continue;
    size_t& last = last_positions_[counterpart.result->equals];
    last = std::max(last, counterpart.position);
  }
}

void Counterparts::add(const PlanStep& step, size_t position) {
  const Node& node = *step.node;
  const auto named = [&](uint32_t index) {
    return node.results[index].equals.empty() ? nullptr : &node.results[index];
  };
  if (step.group) {
    ++kernel_count_;
    for (uint32_t index = 0; index < node.results.size(); ++index)
      counterparts_[node.value(index)] = {named(index), position};
  } else if (step.kind == PlanStep::Kind::View || step.kind == PlanStep::Kind::Copy) {
    const Value holder = holders_[node.value()] = holder_of(node.inputs[0]);
    const auto found = counterparts_.find(holder);
    if (found != counterparts_.end() && !found->second.result && node.type().is_static())
      found->second.result = named(0);
  }
}

const Result* Counterparts::of(Value kernel_result) const {
  const auto found = counterparts_.find(kernel_result);
  return found == counterparts_.end() ? nullptr : found->second.result;
}

Value Counterparts::holder_of(Value value) const {
  const auto found = holders_.find(value);
  return found == holders_.end() ? value : found->second;
}

}  // namespace spanlight
