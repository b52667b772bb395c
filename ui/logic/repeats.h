// Finds the blocks of a model that repeat, such as a transformer's layers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/origins.h"

namespace spanlight::ui {

/// Blocks are alike when they are siblings of one class, with the same layers, weight types and source ops.
/// A block is a module with submodules, or a list's member with several ops.
class Repeats {
 public:
  Repeats() = default;
  explicit Repeats(const Origins& origins);

  bool are_alike(ScopeId one, ScopeId other) const {
    return memberships_.at(one.value).alike > 1 &&
           memberships_.at(one.value).first == memberships_.at(other.value).first;
  }
  /// `×12` for a list of twelve alike blocks. Empty for any other scope: on the first of the blocks, it would
  /// seem to add to the rest.
  std::string mark(ScopeId scope) const;
  /// A sentence, which every one of the blocks has.
  std::string explanation(ScopeId scope) const;

 private:
  struct Membership {
    /// The siblings that are alike, itself included, and which of them it is, from 1.
    uint32_t alike = 1;
    uint32_t number = 1;
    ScopeId first;
    /// How many children it has, if they are all alike.
    uint32_t holds = 0;
  };

  std::vector<Membership> memberships_;
};

/// What the members of a list have in common: `layers.*.mlp` of `layers.12.mlp`.
std::string with_numbers_starred(std::string_view name);

}  // namespace spanlight::ui
