// Tells before a large allocation whether it can succeed, since Linux would grant it and kill the process
// later.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/runtime/artifact.h"

namespace spanlight {

/// The least of what the machine has available and what each control group around this process still allows.
/// Absent where none of them tells. `root` holds `proc` and `sys`.
std::optional<int64_t> available_memory(const std::string& root = "");

/// The machine's memory, or less where a control group around this process has a limit.
std::optional<int64_t> total_memory(const std::string& root = "");

/// Throws where there is less than `bytes`. The message starts with `what`.
void require_memory(double bytes, const std::string& what);

/// Throws where the host lacks room for a final graph's arena, its outputs, and those of its packed weights
/// that are not `known` yet.
void require_memory_to_run(const Graph& graph, const Constants& known = {});

}  // namespace spanlight
