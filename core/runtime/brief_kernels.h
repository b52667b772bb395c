// Marks the kernels that would take longer to compile well than they will ever run.
#pragma once

#include "core/ir/kernel_plan.h"

namespace spanlight {

/// The choice in the plan of such a kernel, as of one that packs a few small weights. Its code may be plain.
inline constexpr const char* kBriefChoice = "brief";

inline bool is_brief(const ScheduleChoices& choices) { return choices.contains(kBriefChoice); }

}  // namespace spanlight
