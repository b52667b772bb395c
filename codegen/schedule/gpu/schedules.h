// The launches of each class of op on a GPU. `anchor` is the body's node of that class, and the target's
// work-group size is a power of two.
#pragma once

#include "codegen/schedule/common/kernel_writer.h"
#include "codegen/schedule/gpu/schedule.h"

namespace spanlight::codegen::gpu {

void launch_map(KernelWriter& writer, const KernelSource& source, const Target& target);
void launch_scatter(KernelWriter& writer, const Node& anchor, const Target& target);
/// Pooling and depthwise convolution.
void launch_window(KernelWriter& writer, const Node& anchor, const Target& target);
void launch_reduce(KernelWriter& writer, const Node& anchor, const Target& target);
void launch_scan(KernelWriter& writer, const Node& anchor, const Target& target);
void launch_sort(KernelWriter& writer, const Node& anchor, const Target& target);
/// Matmul and all other convolutions. `choice` is the name of its tiling in the kernel's plan.
void launch_product(KernelWriter& writer, const Node& anchor, const Target& target,
                    const std::string& choice = "tile");
void launch_attention(KernelWriter& writer, const Target& target);
/// Computes all of a value, element by element, into the writer's output.
void launch_copy(KernelWriter& writer, Value value, const Target& target);

}  // namespace spanlight::codegen::gpu
