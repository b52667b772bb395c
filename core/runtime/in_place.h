// Marks the scatters whose result is their first operand's memory, so that they write only their updates.
#pragma once

#include <optional>

#include "core/runtime/plan.h"

namespace spanlight {

/// The choice in the plan of such a kernel. The pass `write_in_place` makes it.
inline constexpr const char* kInPlaceChoice = "in_place";

inline bool writes_in_place(const KernelPlan& plan) { return plan.choices.contains(kInPlaceChoice); }

/// The operand whose memory the step's result is: that of a view, or of such a scatter.
inline std::optional<Value> shared_operand(const PlanStep& step) {
  const bool shares =
      step.kind == PlanStep::Kind::View || (step.group != nullptr && writes_in_place(step.group->plan));
  return shares ? std::optional(step.node->inputs[0]) : std::nullopt;
}

/// Whether the executor finds memory for the step's result.
inline bool has_own_result(const PlanStep& step) {
  return (step.kind == PlanStep::Kind::Kernel || step.kind == PlanStep::Kind::Copy) && !shared_operand(step);
}

}  // namespace spanlight
