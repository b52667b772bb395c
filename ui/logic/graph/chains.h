// The boxes around a span: the module calls, and the containers between them that are never called.
#pragma once

#include <unordered_map>
#include <vector>

#include "ui/logic/graph/box_tree.h"

namespace spanlight::ui {

/// Outermost first, without the root.
using Chain = std::vector<ItemKey>;

/// Shortens a chain to the boxes that are also around `other`.
void keep_common(Chain& chain, const Chain& other);

/// Remembers its answers, since many spans lie in one call.
class Chains {
 public:
  explicit Chains(const Origins& origins) : origins_(origins) {}

  const Chain& of(const Span& span);

 private:
  const Origins& origins_;
  std::unordered_map<uint64_t, Chain> known_;
};

}  // namespace spanlight::ui
