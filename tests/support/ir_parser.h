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
ParsedGraph parse_graph(const std::string& text);

}  // namespace spanlight::test
