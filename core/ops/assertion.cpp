#include "core/ops/assertion.h"

#include <algorithm>
#include "core/ir/state.h"

namespace spanlight {

bool holds_assertion(const Node& node) {
  if (node.results.empty() && (node.is("assert") || node.is("opaque") || node.is(kStoreStateOp))) return true;
  return std::ranges::any_of(node.regions,
                             [](const auto& region) { return holds_assertion(region->nodes()); });
}

bool holds_assertion(const std::vector<NodePtr>& nodes) {
  return std::ranges::any_of(nodes, [](const NodePtr& node) { return holds_assertion(*node); });
}

}  // namespace spanlight
