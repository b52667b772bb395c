// Puts a tensor that LibTorch gives into the heap: with PyTorch's strides, and as the view or copy that it
// is.
#pragma once

#include "importer/interpreter/calls.h"

namespace spanlight {

struct OpaqueResult {
  const Node& node;
  /// Among the node's results.
  uint32_t index = 0;
  /// Among the op's returns, counted flat.
  size_t position = 0;
  /// Null where the file records no type.
  const SourceType* recorded = nullptr;
};

Attribute add_opaque_result(Interpreter& interpreter, const Invocation& call, Sharing sharing,
                            const OpaqueResult& result);

/// LibTorch gets row-major copies of a call's operands. Gives up where the call would read them by their
/// strides.
void refuse_strided_read(Interpreter& interpreter, const Invocation& call);

}  // namespace spanlight
