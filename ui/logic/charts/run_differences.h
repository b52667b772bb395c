// Says in words how two runs were set up differently.
#pragma once

#include <string>
#include <vector>

#include "core/workspace/workspace.h"

namespace spanlight::ui {

/// What the second has otherwise than the first: `+ offload layer2=dnnl`.
std::vector<std::string> differences(const ModelOptions& before, const ModelOptions& after);
/// Those, after any other file and before any other number of threads.
std::vector<std::string> run_differences(const PinnedRun& before, const PinnedRun& after);

/// By its content, or by its path where a run was pinned without a digest.
bool is_another_file(const PinnedRun& before, const PinnedRun& after);
/// Whether the two differ in rules or threads alone, so that one worker can run them in turn.
bool can_alternate(const PinnedRun& before, const PinnedRun& after);
/// What to warn of before a verdict is believed. Empty where there is nothing.
std::string caution_text(const PinnedRun& before, const PinnedRun& after);

}  // namespace spanlight::ui
