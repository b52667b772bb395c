// The CPU's schedule for each kind of kernel. `anchor` is that of the source's plan.
#pragma once

#include "codegen/schedule/common/kernel_writer.h"

namespace spanlight::codegen {

LoopProgram schedule_map(const KernelSource& source, const Target& target);
LoopProgram schedule_reduce(const KernelSource& source, const Node& anchor, const Target& target);
LoopProgram schedule_scan(const KernelSource& source, const Node& anchor, const Target& target);
LoopProgram schedule_scatter(const KernelSource& source, const Node& anchor, const Target& target);
LoopProgram schedule_sort(const KernelSource& source, const Node& anchor, const Target& target);
LoopProgram schedule_gather_matmul(const KernelSource& source, const Node& anchor, const Target& target);
LoopProgram schedule_winograd(const KernelSource& source, const Node& anchor, const Target& target);
/// Pooling and depthwise convolution.
LoopProgram schedule_window(const KernelSource& source, const Node& anchor, const Target& target);
/// The chains, which have several anchors.
LoopProgram schedule_attention(const KernelSource& source, const Target& target);
LoopProgram schedule_window_chain(const KernelSource& source, const Target& target);

}  // namespace spanlight::codegen
