// Takes a parsed graph through all the passes.
#pragma once

#include <memory>

#include "core/lower/pipeline.h"
#include "tests/support/ir_parser.h"

namespace spanlight::test {

inline Lowering lowering_of(const ParsedGraph& parsed, const ModelOptions& options = {},
                            const Machine& machine = {}) {
  return lower({parsed.graph, parsed.origins, options, machine});
}

inline std::shared_ptr<const Graph> final_graph(const ParsedGraph& parsed, const ModelOptions& options = {},
                                                const Machine& machine = {}) {
  return lowering_of(parsed, options, machine).stages.back().graph;
}

}  // namespace spanlight::test
