// Each scope gets a hash of its structure, from the leaves up: its class, its source ops without their
// numbers, its weights' names and types, and its children's names and hashes. Its own name is left out, so
// siblings with equal hashes are the blocks that repeat.
#include "ui/logic/repeats.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>

#include "core/support/text.h"
#include "ui/logic/stage_index.h"

namespace spanlight::ui {
namespace {

constexpr std::string_view kDigits = "0123456789";

void fold_in(uint64_t& hash, uint64_t part) {
  hash = (hash ^ part) * 0x9e3779b97f4a7c15U;
  hash ^= hash >> 29U;
}

void fold_in(uint64_t& hash, std::string_view text) { fold_in(hash, std::hash<std::string_view>{}(text)); }

struct Structure {
  uint64_t hash = 1;
  int64_t own_ops = 0;
};

std::vector<Structure> structures_of(const Origins& origins) {
  std::vector<Structure> structures(origins.scopes().size());
  for (const Span& span : origins.spans()) {
    if (span.source.find("::") == std::string::npos) continue;
    fold_in(structures[span.scope.value].hash, without_number(span.source));
    ++structures[span.scope.value].own_ops;
  }
  for (size_t index = structures.size(); index-- > 0;) {
    const Scope& scope = origins.scopes()[index];
    uint64_t& hash = structures[index].hash;
    fold_in(hash, scope.class_name);
    // Sums, since neither weights nor children need be listed in one order.
    uint64_t members = 0;
    for (const Parameter& parameter : scope.parameters) {
      auto part = static_cast<uint64_t>(parameter.type.dtype);
      fold_in(part, std::string_view(parameter.name).substr(parameter.name.rfind('.') + 1));
      for (const int64_t size : parameter.type.shape) fold_in(part, static_cast<uint64_t>(size));
      members += part;
    }
    for (const ScopeId child : scope.children) {
      uint64_t part = structures[child.value].hash;
      fold_in(part, origins[child].name);
      members += part;
    }
    fold_in(hash, members);
  }
  return structures;
}

}  // namespace

Repeats::Repeats(const Origins& origins) : memberships_(origins.scopes().size()) {
  const std::vector<Structure> structures = structures_of(origins);
  const auto is_block = [&](ScopeId id) {
    const bool is_in_list = origins[id].name.find_first_not_of(kDigits) == std::string::npos;
    return !origins[id].children.empty() || (is_in_list && structures[id.value].own_ops > 1);
  };
  for (size_t list = 0; list < memberships_.size(); ++list) {
    const std::vector<ScopeId>& children = origins.scopes()[list].children;
    std::unordered_map<uint64_t, std::vector<ScopeId>> groups;
    for (const ScopeId child : children) {
      if (is_block(child)) groups[structures[child.value].hash].push_back(child);
    }
    for (auto& [hash, group] : groups) {
      if (group.size() < 2) continue;
      // A file may list `10` before `2`.
      std::ranges::sort(group, {}, [&](ScopeId id) {
        return std::pair(origins[id].name.size(), std::string_view(origins[id].name));
      });
      const auto alike = static_cast<uint32_t>(group.size());
      if (group.size() == children.size()) memberships_[list].holds = alike;
      for (uint32_t index = 0; index < alike; ++index) {
        memberships_[group[index].value] = {.alike = alike, .number = index + 1, .first = group.front()};
      }
    }
  }
}

std::string Repeats::mark(ScopeId scope) const {
  const Membership& member = memberships_.at(scope.value);
  return member.holds > 0 ? cat("×", member.holds) : "";
}

std::string Repeats::explanation(ScopeId scope) const {
  const Membership& member = memberships_.at(scope.value);
  std::vector<std::string> parts;
  if (member.holds > 0) parts.push_back(cat("Holds ", member.holds, " blocks that are alike."));
  if (member.alike > 1)
    parts.push_back(cat("Block ", member.number, " of ", member.alike, " that are alike."));
  return join(parts, " ");
}

std::string with_numbers_starred(std::string_view name) {
  std::string starred;
  bool was_digit = false;
  for (const char letter : name) {
    const bool is_digit = kDigits.find(letter) != std::string_view::npos;
    if (!is_digit || !was_digit) starred += is_digit ? '*' : letter;
    was_digit = is_digit;
  }
  return starred;
}

}  // namespace spanlight::ui
