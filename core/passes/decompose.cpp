// Replaces each composite op, such as attention, by the ops that define it.
#include <array>

#include "core/ops/op.h"
#include "core/passes/rewriter.h"

namespace spanlight {
namespace {

Replacement expand(Rewriter& rewriter, const Node& node) {
  if (!node.op->decompose) return {};
  return node.op->decompose(rewriter.build(), node.inputs, node.attributes);
}

}  // namespace

Graph decompose(const Graph& graph, PassContext& context) {
  return rewrite(graph, context, std::array<Rule, 1>{expand});
}

}  // namespace spanlight
