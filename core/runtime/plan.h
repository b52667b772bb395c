// The order in which a fused graph runs, and where its values lie in one arena.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight {

struct PlanStep {
  enum class Kind : uint8_t { Kernel, Foreign, View, Control };
  Kind kind = Kind::Kernel;
  /// The node whose results the step gives: the last one of a kernel.
  const Node* node = nullptr;
  /// Null for a view and for control flow.
  const Group* group = nullptr;
  /// What it reads. A kernel lists each value once, and no literal.
  std::vector<Value> operands;
};

/// A kernel's result, which must stay intact from the step that writes it to the last that reads it.
struct ArenaBuffer {
  Value value;
  int64_t bytes = 0;
  size_t first_step = 0;
  size_t last_step = 0;
  int64_t offset = 0;
};

/// It points into its graph. The graph's outputs, and whatever LibTorch or a region gives, are not in the
/// arena.
struct Plan {
  std::vector<PlanStep> steps;
  std::vector<ArenaBuffer> buffers;
  int64_t arena_bytes = 0;
};

/// Plans one graph; each of its regions gets a plan of its own.
Plan make_plan(const Graph& graph);

}  // namespace spanlight
