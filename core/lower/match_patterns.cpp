// Regions rest on depth: the most times that a path to a node has left a backend. Matches join where one
// reads another at the same depth. Depth never falls along a path and rises whenever it leaves a region, so
// no path comes back to one, not even through others.
#include <algorithm>
#include <map>
#include <numeric>

#include "core/lower/lowering.h"
#include "core/passes/graph_editor.h"
#include "core/passes/scope_rules.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

struct Match {
  Backend backend = kNative;
  const OffloadPattern* pattern = nullptr;
  std::vector<NodeId> nodes;
};

/// Matches and regions are numbered through a whole model.
struct Numbering {
  uint32_t matches = 0;
  uint32_t regions = 0;
};

class Matcher {
 public:
  Matcher(const Graph& graph, LoweringContext& context, const ScopeRules& rules, Numbering& numbering)
      : graph_(&graph), context_(&context), rules_(&rules), numbering_(&numbering), uses_(graph) {}

  Graph run() {
    // Backwards, so that a sum of two convolutions joins the later one.
    for (size_t position = graph_->nodes().size(); position-- > 0;) {
      for (const PatternTable* table : context_->machine.pattern_tables)
        match_at(*graph_->nodes()[position], *table);
    }
    const std::vector<Offload> offloads = number(join_into_regions());
    GraphEditor editor(*graph_, *context_, [this](const Graph& region) {
      return Matcher(region, *context_, *rules_, *numbering_).run();
    });
    for (const NodePtr& node : graph_->nodes()) {
      Node edited = *editor.updated(node);
      if (const auto found = match_of_.find(node->id); found != match_of_.end()) {
        edited.backend = matches_[found->second].backend;
        edited.offload = offloads[found->second];
        explain(edited, cat(*rules_->offload(edited), " offloads it as ", edited.offload->pattern));
      } else {
        explain_refusal(edited);
      }
      editor.keep(node, std::move(edited));
    }
    return editor.finish();
  }

 private:
  bool is_free_for(Backend backend, const Node& node) const {
    return rules_->asking_for(backend, node) && !match_of_.contains(node.id);
  }

  void match_at(const Node& first, const PatternTable& table) {
    if (!is_free_for(table.backend, first)) return;
    for (const OffloadPattern& pattern : table.patterns) {
      Match match{table.backend, &pattern, {}};
      if (!follow(first, match)) continue;
      for (const NodeId id : match.nodes) match_of_.emplace(id, matches_.size());
      matches_.push_back(std::move(match));
      return;
    }
  }

  bool follow(const Node& first, Match& match) const {
    const Node* previous = nullptr;
    for (const PatternLink& link : match.pattern->links) {
      if (previous && !uses_.is_private(previous->id)) return false;
      const Node& node = previous ? (*graph_)[uses_.readers(previous->id).front()] : first;
      if (!is_free_for(match.backend, node) || !link(*graph_, node, previous)) return false;
      match.nodes.push_back(node.id);
      previous = &node;
    }
    return true;
  }

  Backend backend_of(NodeId id) const {
    const auto found = match_of_.find(id);
    return found == match_of_.end() ? kNative : matches_[found->second].backend;
  }

  std::unordered_map<NodeId, size_t> depths() const {
    std::unordered_map<NodeId, size_t> depths;
    for (const NodePtr& node : graph_->nodes()) {
      size_t depth = 0;
      for (const Value input : node->inputs) {
        const bool leaves = match_of_.contains(input.node) && backend_of(input.node) != backend_of(node->id);
        depth = std::max(depth, depths.at(input.node) + (leaves ? 1 : 0));
      }
      depths.emplace(node->id, depth);
    }
    return depths;
  }

  /// For each match, the one that stands for its region.
  std::vector<size_t> join_into_regions() const {
    const std::unordered_map<NodeId, size_t> depth = depths();
    std::vector<size_t> leaders(matches_.size());
    std::iota(leaders.begin(), leaders.end(), size_t{0});
    const auto leader = [&](size_t match) {
      while (leaders[match] != match) match = leaders[match] = leaders[leaders[match]];
      return match;
    };
    for (const auto& [id, reader] : match_of_) {
      for (const Value input : (*graph_)[id].inputs) {
        const bool is_level = depth.at(input.node) == depth.at(matches_[reader].nodes.back());
        if (is_level && match_of_.contains(input.node))
          leaders[leader(match_of_.at(input.node))] = leader(reader);
      }
    }
    for (size_t match = 0; match < leaders.size(); ++match) leaders[match] = leader(match);
    return leaders;
  }

  /// In the graph's order.
  std::vector<Offload> number(const std::vector<size_t>& leaders) {
    std::vector<Offload> offloads(matches_.size());
    std::map<size_t, uint32_t> regions;
    for (size_t match = matches_.size(); match-- > 0;) {
      const auto [region, is_new] = regions.try_emplace(leaders[match], numbering_->regions);
      if (is_new) ++numbering_->regions;
      offloads[match] = {matches_[match].pattern->name, numbering_->matches++, region->second};
    }
    return offloads;
  }

  void explain_refusal(Node& node) const {
    for (const PatternTable* table : context_->machine.pattern_tables) {
      if (const OffloadRule* rule = rules_->asking_for(table->backend, node))
        give_way(node, *rule, table->refusal(*graph_, node));
    }
  }

  const Graph* graph_;
  LoweringContext* context_;
  const ScopeRules* rules_;
  Numbering* numbering_;
  Uses uses_;
  /// The last in the graph comes first.
  std::vector<Match> matches_;
  std::unordered_map<NodeId, size_t> match_of_;
};

}  // namespace

Graph match_patterns(const Graph& graph, LoweringContext& context) {
  const ScopeRules rules(context.origins, context.options);
  Numbering numbering;
  return Matcher(graph, context, rules, numbering).run();
}

}  // namespace spanlight
