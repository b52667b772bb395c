#include "core/analysis/roles.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/support/text.h"

namespace spanlight {
namespace {

/// `layer` of `layer12`, and nothing of `12`.
std::string stem_of(const std::string& name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

/// What blocks have in common. A file that records no classes has their layers' names instead.
std::string likeness_of(const Origins& origins, const Scope& scope) {
  std::string likeness = scope.class_name;
  if (!likeness.empty()) return likeness;
  for (const ScopeId child : scope.children) likeness += ' ' + stem_of(origins[child].name);
  return likeness;
}

bool is_numbered(const Scope& scope) { return stem_of(scope.name) != scope.name; }
bool is_only_a_number(const Scope& scope) { return stem_of(scope.name).empty(); }

/// Whether its layers are numbered and have no name, as in a Sequential or a ModuleList.
bool is_list(const Origins& origins, const Scope& scope) {
  return !scope.children.empty() &&
         std::ranges::all_of(scope.children, [&](ScopeId child) { return is_only_a_number(origins[child]); });
}

bool has_grandchildren(const Origins& origins, const Scope& scope) {
  return std::ranges::any_of(scope.children, [&](ScopeId child) { return !origins[child].children.empty(); });
}

/// `fc1` and `fc2` play different parts, where `layer1` and `layer2` hold the same ones. Within a block, so
/// do the short lists of a convolution and its norm.
bool may_be_block(const Origins& origins, const Scope& scope, bool is_within_block) {
  if (!is_numbered(scope)) return false;
  if (scope.children.empty()) return is_only_a_number(scope) && !is_within_block;
  return !is_within_block || !is_list(origins, scope) || has_grandchildren(origins, scope);
}

/// The children of a role's scopes that are blocks.
std::set<ScopeId> blocks_within(const Origins& origins, const Role& role) {
  std::map<std::string, std::map<std::string, std::vector<ScopeId>>> by_stem_and_likeness;
  std::map<std::string, size_t> numbered;
  for (const ScopeId parent : role.scopes) {
    for (const ScopeId id : origins[parent].children) {
      const Scope& child = origins[id];
      if (is_numbered(child)) ++numbered[stem_of(child.name)];
      if (may_be_block(origins, child, role.glob.find('*') != std::string::npos))
        by_stem_and_likeness[stem_of(child.name)][likeness_of(origins, child)].push_back(id);
    }
  }
  std::set<ScopeId> blocks;
  for (const auto& [stem, by_likeness] : by_stem_and_likeness) {
    for (const auto& [likeness, alike] : by_likeness) {
      const std::string& first_name = origins[alike.front()].name;
      const bool differ_in_number =
          std::ranges::any_of(alike, [&](ScopeId id) { return origins[id].name != first_name; });
      if (differ_in_number && 2 * alike.size() > numbered[stem]) blocks.insert(alike.begin(), alike.end());
    }
  }
  return blocks;
}

/// The last `count` segments.
std::string ending_of(const std::vector<std::string>& segments, size_t count) {
  return join({segments.end() - static_cast<ptrdiff_t>(count), segments.end()}, ".");
}

/// A name has every `*`, and starts with a word.
size_t shortest_name(const std::vector<std::string>& segments) {
  auto start = std::ranges::find_if(segments, [](const std::string& part) { return part.ends_with('*'); });
  if (start == segments.end()) --start;
  while (start != segments.begin() && (*start == "*" || stem_of(*start).empty())) --start;
  return segments.end() - start;
}

}  // namespace

bool is_wrapper_name(std::string_view name) {
  return name == "model" || name == "module" || name == "_orig_mod" || name == "base_model" || name == "net";
}

bool is_wrapper(const Scope& scope) {
  const bool has_wrapper_class =
      scope.class_name.ends_with("Model") || scope.class_name.ends_with("Parallel");
  return !scope.children.empty() && (is_wrapper_name(scope.name) || has_wrapper_class);
}

Roles::Roles(const Origins& origins)
    : roles_{{.name = "model", .scopes = {kRootScope}}}, role_of_(origins.scopes().size()) {
  for (uint32_t role = 0; role < roles_.size(); ++role) add_children(origins, role);
  for (size_t index = roles_.size() - 1; index > 0; --index) {
    Role& role = roles_[index];
    if (role.glob.ends_with('*')) role.is_container = true;
    if (role.is_container) roles_[role.parent].is_container = true;
  }
  for (Role& role : roles_) {
    const Scope& scope = origins[role.scopes.front()];
    if (is_wrapper(scope) || (is_list(origins, scope) && has_grandchildren(origins, scope)))
      role.is_container = true;
  }
  find_names();
}

void Roles::add_children(const Origins& origins, uint32_t parent) {
  // A copy, since adding roles moves them.
  const Role outer = roles_[parent];
  const std::set<ScopeId> blocks = blocks_within(origins, outer);
  std::map<std::string, uint32_t> by_segment;
  for (const ScopeId scope : outer.scopes) {
    for (const ScopeId child : origins[scope].children) {
      const std::string& name = origins[child].name;
      const std::string segment = blocks.contains(child) ? stem_of(name) + '*' : name;
      const auto [entry, is_new] = by_segment.try_emplace(segment, roles_.size());
      if (is_new) {
        roles_[parent].children.push_back(entry->second);
        roles_.push_back({.glob = parent == 0 ? segment : cat(outer.glob, '.', segment), .parent = parent});
      }
      role_of_[child.value] = entry->second;
      roles_[entry->second].scopes.push_back(child);
    }
  }
}

void Roles::find_names() {
  std::map<std::string, int> roles_with_ending;
  for (const Role& role : roles_) {
    const std::vector<std::string> segments = split(role.glob, '.');
    for (size_t count = 1; count <= segments.size(); ++count) ++roles_with_ending[ending_of(segments, count)];
  }
  const auto distinct_length = [&](const std::vector<std::string>& segments) {
    size_t count = shortest_name(segments);
    while (count < segments.size() && roles_with_ending[ending_of(segments, count)] > 1) ++count;
    return count;
  };
  for (Role& role : roles_) {
    if (role.glob.empty()) continue;
    const std::vector<std::string> segments = split(role.glob, '.');
    // A role within a block goes by that block's name, which tells a decoder's layers from an encoder's.
    auto within = std::ranges::find_if(segments, [](const std::string& part) { return part.ends_with('*'); });
    if (within != segments.end()) ++within;
    role.name = ending_of(segments, distinct_length({segments.begin(), within}) + (segments.end() - within));
  }
}

}  // namespace spanlight
