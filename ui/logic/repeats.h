// Finds the blocks of a model that repeat, such as a transformer's layers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/ir/origins.h"

namespace spanlight::ui {

/// Blocks are alike when they are siblings of one class, with the same layers, weight types and source ops.
/// A block is a module with submodules, or a list's member with several ops.
class Repeats {
 public:
  Repeats() = default;
  explicit Repeats(const Origins& origins);

  /// `×12` for a list of twelve alike blocks. The first of them bears it where their list does not: the list
  /// holds other things too, or is not shown. Empty for any other scope.
  std::string mark(ScopeId scope, bool list_is_shown = true) const;
  /// A sentence, which every one of the blocks has.
  std::string explanation(ScopeId scope) const;

 private:
  struct Membership {
    /// The siblings that are alike, itself included, and which of them it is, from 1.
    uint32_t alike = 1;
    uint32_t number = 1;
    bool fills_list = false;
    /// How many children it has, if they are all alike.
    uint32_t holds = 0;
  };

  std::vector<Membership> memberships_;
};

}  // namespace spanlight::ui
