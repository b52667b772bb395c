// The CPU's schedule for each kind of kernel. `anchor` is that of the source's plan.
#pragma once

#include "codegen/schedule/common/kernel_writer.h"

namespace spanlight::codegen {

LoopProgram schedule_map(const KernelSource& source, const Target& target);
LoopProgram schedule_reduce(const KernelSource& source, const Node& anchor, const Target& target);
LoopProgram schedule_scan(const KernelSource& source, const Node& anchor, const Target& target);
LoopProgram schedule_scatter(const KernelSource& source, const Node& anchor, const Target& target);
LoopProgram schedule_sort(const KernelSource& source, const Node& anchor, const Target& target);
LoopProgram schedule_paired_product(const KernelSource& source, const Node& anchor, const Target& target);
LoopProgram schedule_gather_matmul(const KernelSource& source, const Node& anchor, const Target& target);
LoopProgram schedule_winograd(const KernelSource& source, const Node& anchor, const Target& target);
/// Pooling and depthwise convolution.
LoopProgram schedule_window(const KernelSource& source, const Node& anchor, const Target& target);
/// The chains, which have several anchors.
LoopProgram schedule_attention(const KernelSource& source, const Target& target);
LoopProgram schedule_few_queries(const KernelSource& source, const Target& target);
LoopProgram schedule_projections(const KernelSource& source, const Target& target);
LoopProgram schedule_window_chain(const KernelSource& source, const Target& target);

/// Computes all rows of a reduce node, which lie along its last axis, within the caller's task.
void write_rows_in_task(KernelWriter& writer, const Node& anchor, const Target& target);

}  // namespace spanlight::codegen
