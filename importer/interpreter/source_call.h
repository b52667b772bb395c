// Records a converted call as LibTorch would make it.
#pragma once

#include <vector>

#include "core/passes/source_calls.h"
#include "importer/interpreter/interpreter.h"

namespace spanlight {

/// `converted` has been through its converter, and none of its tensors is written yet. The record has no
/// returns.
SourceCall record_call(const Heap& heap, const Invocation& call, const aten::OpCall& converted,
                       aten::Gives gives);

/// Adds the next of the op's flattened returns. It counts only where the conversion computed it.
void record_return(SourceCall& record, const Builder& builder, std::optional<Value> value);

}  // namespace spanlight
