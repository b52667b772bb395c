// Reads graphs from text, so that a test can spell one out.
#pragma once

#include <memory>
#include <string>

#include "core/ir/graph.h"

namespace spanlight::test {

struct ParsedGraph {
  Origins origins;
  std::shared_ptr<const Graph> graph;
};

/// The text is as core/ir/text.h prints it, but values may have any names, and a type is needed only where no
/// rule gives it. `%w = constant(name=w) : f32[4]` is a weight with seeded values in [0.5, 1.5), and a bare
/// number among the operands is a literal of the dtype of the first operand that is not bool. A node without
/// `from` comes from the scope of the line before.
///
/// A line may also hold what the passes decide, in this order:
/// - a layout, `{0,2,3,1}`, `{0,1/16}` or `{0,1/16x4}`, with or without a type before it;
/// - `on cuda:0`, which holds for the following lines too. A constant has a device only by its own `on`;
/// - `via dnnl.conv2d`, which makes the node a match of its own;
/// - `in NAME`. The nodes with one NAME are a kernel, which gets its plan and its last node's id as in
/// `fuse`.
ParsedGraph parse_graph(const std::string& text);

/// The graph as an importer would give it: without layouts, devices, patterns and kernels, and without its
/// `relayout` and `device_copy` nodes. So all the passes can run on the input of any one of them.
ParsedGraph parse_as_imported(const std::string& text);

}  // namespace spanlight::test
