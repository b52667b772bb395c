// A map whose operands lie in another order than its output. A work-group computes a square along the
// operands' order, and stores it along the output's, so that both its reads and its writes are coalesced.
#pragma once

#include "codegen/schedule/common/kernel_writer.h"

namespace spanlight::codegen::gpu {

/// Writes nothing, and gives false, where the map would not gain.
bool launch_transposing(KernelWriter& writer, const KernelSource& source, const Target& target);

}  // namespace spanlight::codegen::gpu
