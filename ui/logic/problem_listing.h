// The table of the Problems tab, in which equal problems share a row.
#pragma once

#include <vector>

#include "ui/logic/charts/listing.h"

namespace spanlight::ui {

/// Problems that differ only in their op.
struct ProblemGroup {
  Severity severity = Severity::Warning;
  std::string message;
  size_t count = 0;
  /// In the model's order. Empty where they are about no op.
  std::vector<SpanId> spans;
};

/// The gravest first, and then by their first op.
std::vector<ProblemGroup> group_problems(const std::vector<Problem>& problems);

Listing problem_listing(const ModelInfo& model, SpanNaming naming);

}  // namespace spanlight::ui
