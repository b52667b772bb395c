// Puts the user's names for the inputs into the guards of an exported program.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/ir/attribute.h"

namespace spanlight::formats {

/// One leaf of the arguments of `forward`, tensor or not.
struct InputLeaf {
  /// The keys that lead from the arguments of `forward` to this leaf, joined by dots.
  std::string path;
  /// The input's name in the model.
  std::string name;
  /// What a symbolic number stays at.
  Attribute number;
};

/// A line of `guards_code`, such as `L['batch']['ids'].size()[1] > 2`, as in SourceModel::guards.
std::string read_guard(std::string_view code, const std::vector<InputLeaf>& leaves);

}  // namespace spanlight::formats
