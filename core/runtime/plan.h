// The order in which a fused graph runs, and where its values lie in one arena.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight {

struct PlanStep {
  enum class Kind : uint8_t { Kernel, Foreign, View, Control, Copy };
  Kind kind = Kind::Kernel;
  /// The node whose results the step gives: the last one of a kernel.
  const Node* node = nullptr;
  /// Null for a view, a copy and control flow.
  const Group* group = nullptr;
  /// What it reads. A kernel lists each value once, and no literal.
  std::vector<Value> operands;
};

/// The result of a kernel or copy, which must stay intact from the step that writes it to the last that reads
/// it. Where that last one writes its own result over it, `last_step` is the step before.
struct ArenaBuffer {
  Value value;
  int64_t bytes = 0;
  size_t first_step = 0;
  size_t last_step = 0;
  /// Index in the plan's blocks.
  size_t block = 0;
  int64_t offset = 0;
};

/// One allocation. The host's arena is a single block. Other devices limit the size of an allocation, so
/// there each block holds one buffer at a time.
struct ArenaBlock {
  VirtualDevice device;
  int64_t bytes = 0;
};

/// It points into its graph. The graph's outputs, and whatever LibTorch or a region gives, are not in the
/// arena.
struct Plan {
  std::vector<PlanStep> steps;
  std::vector<ArenaBuffer> buffers;
  std::vector<ArenaBlock> blocks;
  /// Of all blocks.
  int64_t arena_bytes = 0;
};

/// Plans one graph; each of its regions gets a plan of its own.
Plan make_plan(const Graph& graph);

/// In the order they run, each step's regions just before it. `visit` also gets the graph that holds the
/// step.
void for_each_step(const Graph& graph, const std::function<void(const Graph&, const PlanStep&)>& visit);

}  // namespace spanlight
