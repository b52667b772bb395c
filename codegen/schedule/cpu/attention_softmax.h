// The softmax within attention, whose scores and weights stay in a task's own memory.
#pragma once

#include "codegen/schedule/common/kernel_writer.h"

namespace spanlight::codegen {

/// Computes and stores `rows` rows of the node, from the one that starts at `first` on.
void write_attention_softmax(KernelWriter& writer, const Node& softmax, const Point& first, int64_t rows,
                             const Target& target);

/// Takes a vector of the node's weights through what follows it, and stores them for the last product.
void finish_weights(KernelWriter& writer, const Node& softmax, const Point& point, Expr weights,
                    const Target& target);

}  // namespace spanlight::codegen
