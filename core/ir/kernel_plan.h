// What has been decided about one kernel. Whoever needs a decision reads it here, and never works it out
// again.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/ir/node_positions.h"

namespace spanlight {

/// Which schedule a kernel gets. An epilogue is elementwise nodes of the anchor's shape, whose other operands
/// are inputs and literals.
enum class KernelKind : uint8_t {
  /// Elementwise and movement nodes only.
  Map,
  /// A reduce node, with a map before it and an epilogue after it.
  Reduce,
  // These three read inputs or literals, and have no epilogue.
  Scan,
  Scatter,
  Sort,
  // These four read inputs, and have an epilogue.
  Matmul,
  Convolution,
  Winograd,
  /// Pooling or a depthwise convolution.
  Window,
  /// A matmul, a softmax of the last axis and a matmul, each with an epilogue and read as the next one's
  /// first operand. The other operands of the products are inputs or maps.
  Attention,
  /// On the CPU: a window, with a convolution before it, a pointwise one after it, or both.
  WindowChain,
  /// A library computes it.
  Call,
};

/// The numbers of one choice that a schedule makes, such as how many blocks of rows and of columns.
using ScheduleChoice = std::vector<int64_t>;
/// By the name of what is chosen: `blocks`.
using ScheduleChoices = std::map<std::string, ScheduleChoice>;

struct KernelPlan {
  KernelKind kind = KernelKind::Map;
  /// The node that the schedule is built around, and whose layer the kernel is named after. In a map, the
  /// first.
  NodeId anchor;
  /// Algorithm, tiles and tasks. For each that is missing, the schedule takes the candidate that it ranks
  /// first.
  ScheduleChoices choices;
  /// What its products multiply with, once it is scheduled: `fma`, `vnni`. Empty where it has none.
  std::string instructions;
};

}  // namespace spanlight
