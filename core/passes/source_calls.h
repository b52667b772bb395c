// The calls of the source graph that were converted, kept so that a rule can hand them back to LibTorch.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight {

struct SourceOperand {
  TensorType type;
  /// Absent where the conversion needed only the type, or `known`.
  std::optional<Value> value;
  /// The number that a 0-d operand is known to hold, or None.
  Attribute known;
};

/// Its values are those of the `imported` stage, which need not have kept them all.
struct SourceCall {
  /// The attributes of an `opaque` node that makes the call; see core/runtime/foreign.h.
  Attributes call;
  std::vector<SourceOperand> operands;
  /// For each of the op's flattened returns, the value that the conversion computed for it, if any.
  std::vector<std::optional<Value>> returns;
  /// Why LibTorch cannot make this call; empty where it can.
  std::string refusal;
};

}  // namespace spanlight
