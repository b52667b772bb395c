#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "core/lower/projections.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// Producers first.
using Chain = std::vector<const Group*>;

class ProjectionChainer {
 public:
  explicit ProjectionChainer(const Graph& graph)
      : graph_(&graph), uses_(graph), groups_(graph.groups_by_node()) {}

  std::vector<Group> run() {
    std::unordered_map<const Group*, Group> joined;
    for (const Group& group : graph_->groups()) {
      Chain chain = group.plan.kind == KernelKind::Map ? side_by_side(group) : gated(group);
      if (chain.empty()) continue;
      const NodeId anchor = chain.front()->plan.anchor;
      if (const Group* norm = norm_before(chain)) chain.insert(chain.begin(), norm);
      taken_.insert(chain.begin(), chain.end());
      joined.emplace(&group, join(chain, anchor));
    }
    std::vector<Group> groups;
    for (const Group& group : graph_->groups()) {
      if (const auto found = joined.find(&group); found != joined.end()) {
        groups.push_back(std::move(found->second));
      } else if (!taken_.contains(&group)) {
        groups.push_back(group);
      }
    }
    return groups;
  }

 private:
  const Node& anchor_of(const Group& group) const { return (*graph_)[group.plan.anchor]; }
  Value rows_of(const Group& group) const { return anchor_of(group).inputs[0]; }

  bool is_free_projection(const Group& group) const {
    return group.plan.kind == KernelKind::Matmul && !taken_.contains(&group) &&
           is_projection(*graph_, anchor_of(group));
  }

  /// The projection whose result is the value, where only one op reads that.
  const Group* projection_behind(Value value) const {
    const auto found = groups_.find(value.node);
    return found != groups_.end() && uses_.is_private(value.node) && is_free_projection(*found->second)
               ? found->second
               : nullptr;
  }

  Chain side_by_side(const Group& group) const {
    const Node& concat = (*graph_)[group.nodes.front()];
    if (group.nodes.size() > 1 || !concat.is("concat") ||
        concat.attributes["axis"].integer() != concat.type().rank() - 1)
      return {};
    Chain chain;
    for (const Value part : concat.inputs) {
      const Group* sibling = projection_behind(part);
      const bool is_new = sibling != nullptr && std::ranges::count(chain, sibling) == 0;
      if (!is_new || (!chain.empty() && rows_of(*sibling) != rows_of(*chain.front()))) return {};
      chain.push_back(sibling);
    }
    chain.push_back(&group);
    return chain;
  }

  Chain gated(const Group& group) const {
    if (!is_free_projection(group)) return {};
    const Node& product = anchor_of(group);
    for (const NodeId id : group.nodes) {
      for (const Value input : (*graph_)[id].inputs) {
        const Group* gate = projection_behind(input);
        if (gate == nullptr || gate == &group || rows_of(*gate) != rows_of(group)) continue;
        const Node& other = anchor_of(*gate);
        const bool has_same_panels =
            graph_->type(other.inputs[1]).layout.panel == graph_->type(product.inputs[1]).layout.panel;
        const bool is_earlier = graph_->position(other.id) < graph_->position(product.id);
        if (is_earlier && has_same_panels && other.type().shape == product.type().shape)
          return {gate, &group};
      }
    }
    return {};
  }

  /// Each task computes it for itself, which takes less time than fetching it from another core.
  const Group* norm_before(const Chain& chain) const {
    const Value rows = rows_of(*chain.front());
    const auto found = groups_.find(rows.node);
    if (found == groups_.end() || uses_.is_output(rows.node)) return nullptr;
    const Node& norm = anchor_of(*found->second);
    const bool is_norm = (norm.is("rms_norm") || norm.is("layer_norm")) && norm.backend == kNative &&
                         norm.attributes["axes"].integers() == Axes{norm.type().rank() - 1};
    const auto is_in_chain = [&](NodeId reader) {
      return std::ranges::any_of(chain, [&](const Group* link) { return link->plan.anchor == reader; });
    };
    return is_norm && std::ranges::all_of(uses_.readers(rows.node), is_in_chain) ? found->second : nullptr;
  }

  Group join(const Chain& chain, NodeId anchor) const {
    Group joined{.reason = chain.back()->reason, .plan = {KernelKind::Matmul, anchor}};
    for (const Group* link : chain) std::ranges::copy(link->nodes, std::back_inserter(joined.nodes));
    std::ranges::sort(joined.nodes, {}, [&](NodeId id) { return graph_->position(id); });
    joined.name = cat(chain.back()->plan.kind == KernelKind::Map ? "projections_" : "gated_projection_",
                      joined.nodes.back());
    return joined;
  }

  const Graph* graph_;
  Uses uses_;
  std::unordered_map<NodeId, const Group*> groups_;
  std::unordered_set<const Group*> taken_;
};

}  // namespace

std::vector<Group> chain_projections(const Graph& graph) {
  const auto is_one = [&](const Group& group) { return is_projection(graph, graph[group.plan.anchor]); };
  return std::ranges::count_if(graph.groups(), is_one) > 1 ? ProjectionChainer(graph).run() : graph.groups();
}

}  // namespace spanlight
