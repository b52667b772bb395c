#include "core/ir/prefetch.h"

namespace spanlight {
namespace {

constexpr size_t kLead = 5;
constexpr size_t kCacheLineBytes = 64;

/// Only a node that has arrived tells where its lists are. So the `far` one is fetched, the lists of the
/// `middle` one, and the shape of the `near` one. A position outside the nodes is ignored.
void prefetch(const std::vector<NodePtr>& nodes, size_t near, size_t middle, size_t far) {
  if (far >= nodes.size() || near >= nodes.size()) return;
  const auto* bytes = reinterpret_cast<const char*>(nodes[far].get());
  for (size_t offset = 0; offset < sizeof(Node); offset += kCacheLineBytes)
    __builtin_prefetch(bytes + offset);
  const Node& node = *nodes[middle];
  __builtin_prefetch(node.inputs.data());
  __builtin_prefetch(node.results.data());
  __builtin_prefetch(node.spans.data());
  __builtin_prefetch(std::to_address(node.attributes.begin()));
  for (const Result& result : nodes[near]->results) __builtin_prefetch(result.type.shape.data());
}

}  // namespace

void prefetch_after(const std::vector<NodePtr>& nodes, size_t position) {
  prefetch(nodes, position + kLead, position + (2 * kLead), position + (3 * kLead));
}

void prefetch_before(const std::vector<NodePtr>& nodes, size_t position) {
  prefetch(nodes, position - kLead, position - (2 * kLead), position - (3 * kLead));
}

}  // namespace spanlight
