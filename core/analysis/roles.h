// Names the layers that play one part in many blocks, such as `layers.*.mlp`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/origins.h"

namespace spanlight {

/// Whether a module's name says only that the model lies within it: `model`, `module`, `_orig_mod`.
bool is_wrapper_name(std::string_view name);
/// Whether it has layers, and is called so, or its class is, as `LlamaModel` and `DataParallel` are.
bool is_wrapper(const Scope& scope);

/// The scopes whose paths differ only in the numbers of blocks.
struct Role {
  /// The path with `*` for those numbers, and its shortest end that no other role has.
  std::string glob;
  std::string name;
  /// The first role is the model, and its own parent.
  uint32_t parent = 0;
  std::vector<uint32_t> children;
  std::vector<ScopeId> scopes;
  /// Whether it only holds what is of interest: it is a wrapper, a list or a block, or has blocks within it.
  bool is_container = false;
};

/// Blocks are numbered siblings, most of which have one class and the same layers.
class Roles {
 public:
  explicit Roles(const Origins& origins);

  const Role& operator[](uint32_t role) const { return roles_[role]; }
  uint32_t of(ScopeId scope) const { return role_of_[scope.value]; }
  size_t size() const { return roles_.size(); }

 private:
  void add_children(const Origins& origins, uint32_t parent);
  void find_names();

  std::vector<Role> roles_;
  std::vector<uint32_t> role_of_;
};

}  // namespace spanlight
