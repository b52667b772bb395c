// Names the values that are drawn as tags.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "ui/logic/graph/wiring.h"

namespace spanlight::ui {

class ValueNames {
 public:
  explicit ValueNames(const BoxTree& tree);

  /// That of an input or output; `where(mask)` for what a few ops make of one input; or else the layer that
  /// gives it. A bundle has what its members' names begin with: `past.3.* ×4`.
  std::string of(const std::vector<Value>& values);
  /// Once all are named: adds its node's number to a name that several values have, and sums up what would be
  /// too many tags for one card.
  void finish(std::vector<Tag>& tags) const;

 private:
  std::string name_of(Value value) const;

  const BoxTree& tree_;
  std::unordered_map<Value, uint32_t> outputs_;
  std::unordered_map<std::string, int> uses_;
};

/// `past.3.*` of `past.3.key` and `past.3.value`, and `keys.*` of `keys.1` and `keys.10`.
std::string common_name(const std::string& first, const std::string& last);

}  // namespace spanlight::ui
