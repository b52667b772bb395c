// Turns the `nn_module_stack` of exported nodes into scopes and calls.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/ir/origins.h"

namespace spanlight::formats {

/// `blocks.0.dense` from the Python expression that strict export leaves in its place, such as
/// `getattr(L['self'].blocks, '0').dense`.
std::string module_path(std::string_view expression);

class ModuleStacks {
 public:
  explicit ModuleStacks(Origins& origins) : origins_(origins) {}

  /// The innermost call of a stack, `key,path,class;...`. Absent where PyTorch recorded none.
  std::optional<CallId> innermost_call(std::string_view stack);

 private:
  CallId enter(CallId caller, std::string_view frame);

  Origins& origins_;
  /// By caller and frame. A frame's key tells a module's calls apart.
  std::map<std::pair<CallId, std::string>, CallId> calls_;
  /// The frames of the last stack, each with its call. The next one mostly starts with the same. They point
  /// into `calls_`.
  std::vector<std::pair<std::string_view, CallId>> last_frames_;
};

}  // namespace spanlight::formats
