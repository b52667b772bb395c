#include "core/analysis/time_groups.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>

namespace spanlight {
namespace {

constexpr const char* kOwn = " (own)";

/// Where a span counts.
struct Membership {
  std::string group;
  /// Tells the group's members apart.
  uint32_t member = 0;
  /// Whether the member is a scope that lies whole in the group.
  bool is_layer = false;
  std::optional<uint32_t> role;
};

/// Nothing for a span that is in no group.
using Classify = std::function<std::optional<Membership>(SpanId)>;

struct Sum {
  TimeGroup group;
  double doubtful_ms = 0;
  std::map<Bound, double> by_bound;
  std::set<uint32_t> members;
  std::set<SpanId> spans;

  void add(const Membership& membership, const Share& share, const KernelProfile& kernel) {
    group.name = membership.group;
    group.role = membership.role;
    group.median_ms += share.fraction * kernel.median_ms;
    group.floor_ms += share.fraction * kernel.floor_ms;
    by_bound[kernel.bound] += share.fraction * kernel.median_ms;
    spans.insert(share.span);
    if (members.insert(membership.member).second && membership.is_layer)
      group.scopes.push_back({membership.member});
  }

  TimeGroup finish() {
    group.members = std::ssize(members);
    group.is_estimate = is_estimate(group.median_ms, doubtful_ms);
    group.bound =
        std::ranges::max_element(by_bound, {}, [](const auto& entry) { return entry.second; })->first;
    group.spans.assign(spans.begin(), spans.end());
    return std::move(group);
  }
};

std::vector<TimeGroup> add_up(const RunReport& profile, const Classify& classify) {
  std::map<std::string, Sum> sums;
  for (const KernelProfile& kernel : profile.kernels) {
    std::map<Sum*, double> parts;
    for (const Share& share : kernel.shares) {
      const std::optional<Membership> membership = classify(share.span);
      if (!membership) continue;
      Sum& sum = sums[membership->group];
      sum.add(*membership, share, kernel);
      parts[&sum] += share.fraction * kernel.median_ms;
    }
    for (const auto& [sum, part] : parts) sum->doubtful_ms += doubtful_time(part, kernel.median_ms);
  }
  std::vector<TimeGroup> groups;
  groups.reserve(sums.size());
  for (auto& [name, sum] : sums) groups.push_back(sum.finish());
  std::ranges::stable_sort(groups, std::greater(), &TimeGroup::median_ms);
  return groups;
}

/// `aten::add` of `aten::add_12`. The copy or conversion of an input has the input's name.
Membership by_op(const Origins& origins, SpanId span) {
  const std::string& source = origins[span].source;
  if (source.find("::") == std::string::npos) return {"inputs and weights", span.value};
  const size_t last = source.find_last_not_of("0123456789");
  const bool is_numbered = last + 1 < source.size() && source[last] == '_';
  return {is_numbered ? source.substr(0, last) : source, span.value};
}

Membership by_class(const Origins& origins, SpanId span) {
  const ScopeId id = origins[span].scope;
  const Scope& scope = origins[id];
  const char* nameless = id == kRootScope ? "model" : "no class";
  const std::string name = scope.class_name.empty() ? nameless : scope.class_name;
  return {scope.children.empty() ? name : name + kOwn, id.value, scope.children.empty()};
}

/// Goes down from `within` towards the span, past wrappers, lists and blocks, to the first other layer.
std::optional<Membership> by_role(const Origins& origins, const Roles& roles, uint32_t within, SpanId span) {
  std::vector<ScopeId> way;
  ScopeId scope = origins[span].scope;
  for (; roles.of(scope) != within; scope = origins[scope].parent) {
    if (scope == kRootScope) return std::nullopt;
    way.push_back(scope);
  }
  for (; !way.empty(); way.pop_back()) {
    scope = way.back();
    const Role& role = roles[roles.of(scope)];
    const bool has_layers = !role.children.empty();
    if (has_layers && role.is_container) continue;
    return Membership{role.name, scope.value, true,
                      has_layers ? std::optional(roles.of(scope)) : std::nullopt};
  }
  return Membership{roles[roles.of(scope)].name + kOwn, scope.value};
}

}  // namespace

std::string to_string(Grouping grouping) {
  static constexpr std::array kNames{"role", "class", "op"};
  return kNames.at(static_cast<size_t>(grouping));
}

std::vector<TimeGroup> time_groups(const Origins& origins, const RunReport& profile, Grouping grouping) {
  if (grouping == Grouping::Role) return groups_within(origins, profile, 0);
  const auto classify = grouping == Grouping::Op ? by_op : by_class;
  return add_up(profile, [&](SpanId span) { return classify(origins, span); });
}

std::vector<TimeGroup> groups_within(const Origins& origins, const RunReport& profile, uint32_t role) {
  const Roles roles(origins);
  return add_up(profile, [&](SpanId span) { return by_role(origins, roles, role, span); });
}

}  // namespace spanlight
