// Tells before a large allocation whether it can succeed, since Linux would grant it and kill the process
// later.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/ir/graph.h"

namespace spanlight {

/// The least of what the machine has available and what each control group around this process still allows.
/// Absent where none of them tells. `root` holds `proc` and `sys`.
std::optional<int64_t> available_memory(const std::string& root = "");

/// Throws where there is less than `bytes`. The message starts with `what`.
void require_memory(double bytes, const std::string& what);

/// The same for what a final graph needs on the host: its packed weights, its arena and its outputs.
void require_memory_to_run(const Graph& graph);

}  // namespace spanlight
