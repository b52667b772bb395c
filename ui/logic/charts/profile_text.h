// What the profile says in words: of one kernel or copy, and of the run as a whole.
#pragma once

#include <string>

#include "ui/logic/charts/figure.h"
#include "ui/logic/statistics.h"

namespace spanlight::ui {

/// A profile with what names its spans and colours its kernels. Figures and items refer to it, so it must
/// outlive them.
struct NamedProfile {
  const Origins& origins;
  const Timings& timings;
  SpanNaming naming;
  PlacementHues hues;
};

inline constexpr const char* kSharingRule = "≈ marks a share of a fused kernel, by estimated cost";

/// `1×128×768, 768×768 → 1×128×768`, with any dtype but float32.
std::string shapes_text(const KernelProfile& kernel);
/// `3.10 ms, bound by memory`. Empty where the peaks are not known.
std::string floor_text(const KernelProfile& kernel);
/// Several lines on a step of `step_items`.
std::string step_text(const NamedProfile& profile, ChartItem step);

/// How near the kernels come to their floors, and what bounds most of their time.
std::string floors_text(const Timings& timings);
/// Where a run's time goes, in parts that add up, and what was spent before it.
std::string accounts_text(const Timings& timings);
/// What each part of `accounts_text` means, for its tooltip.
std::string accounts_explanation(const Timings& timings);

}  // namespace spanlight::ui
