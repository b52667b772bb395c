// A verification as a chart of error by kernel, and in words.
#pragma once

#include <optional>
#include <string>

#include "ui/logic/charts/items.h"

namespace spanlight::ui {

bool is_compared(const Comparison& comparison);
/// `matches`, `diverges`, `makes NaN`, `not comparable`...
std::string verdict_text(const Comparison& comparison);
Hue verdict_hue(const Comparison& comparison);
/// Several lines on an item of `comparison_items`.
std::string comparison_text(const Comparison& comparison, const Origins& origins, SpanNaming naming);

/// Where to look first: the first kernel or output that diverges, else the first infinity or NaN.
std::optional<ChartItem> first_suspect(const VerifyReport& report);
/// `Passed`, `Failed` or `Not compared`
std::string outcome_text(const VerifyReport& report);

/// A dot for each kernel and then each output, under a line for each tolerance. It refers to its
/// arguments.
Figure accuracy_figure(const VerifyReport& report, const Origins& origins, SpanNaming naming);

}  // namespace spanlight::ui
