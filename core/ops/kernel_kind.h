// Which nodes a kernel is built around, and which kind of kernel each makes.
#pragma once

#include "core/ir/op_definition.h"

namespace spanlight {

/// Whether it is elementwise or only moves elements, so that any kernel can compute it in passing.
bool is_map(const Node& node);
/// Whether it needs loops of its own, or a library.
bool is_anchor(const Node& node);

/// Of a kernel whose only anchor is `node`, or whose first node it is where it has none.
KernelKind kernel_kind(const Graph& graph, const Node& node);

}  // namespace spanlight
