// Finds the rules that cover a node, and words the decisions that follow from them.
#pragma once

#include <string>
#include <vector>

#include "core/passes/pass.h"

namespace spanlight {

/// A rule covers the scopes that its glob matches, and their children. It points into the options.
class ScopeRules {
 public:
  ScopeRules(const Origins& origins, const ModelOptions& options);

  /// The last rule that covers the node's home, or null.
  const PlacementRule* placement(const Node& node) const { return placement(node.home()); }
  const OffloadRule* offload(const Node& node) const { return offload(node.home()); }
  const PrecisionRule* precision(const Node& node) const { return precision(node.home()); }
  const PlacementRule* placement(SpanId span) const { return placements_[scope_of(span)]; }
  const OffloadRule* offload(SpanId span) const { return offloads_[scope_of(span)]; }
  const PrecisionRule* precision(SpanId span) const { return precisions_[scope_of(span)]; }
  /// The rule that asks for `backend`, where the node is on the host and so can follow it; or null.
  const OffloadRule* asking_for(Backend backend, const Node& node) const;

 private:
  size_t scope_of(SpanId span) const { return (*origins_)[span].scope.value; }

  const Origins* origins_;
  std::vector<const PlacementRule*> placements_;
  std::vector<const OffloadRule*> offloads_;
  std::vector<const PrecisionRule*> precisions_;
};

/// Whether a rule's glob matches the path of a scope itself.
bool names_scope(const std::string& glob, const std::string& path);

/// One for each rule that covers no scope, with the names that it came nearest to.
std::vector<Problem> unmatched_rules(const Origins& origins, const ModelOptions& options);

/// `the rule 'layer2'`, `the rule 'layer3=dnnl'`
std::string to_string(const PlacementRule& rule);
std::string to_string(const OffloadRule& rule);
std::string to_string(const PrecisionRule& rule);

/// Adds a clause to the node's reason, unless it is there already.
void explain(Node& node, const std::string& clause);
void give_way(Node& node, const OffloadRule& rule, const std::string& cause);

}  // namespace spanlight
