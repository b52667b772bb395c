// Finds a short list of rules by scope that gives each layer a value that it wants.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/tune/bench.h"

namespace spanlight::tuning {

/// Values go by number.
struct Wish {
  size_t chosen = 0;
  /// Those that come to the same for this layer, as int8 and float32 do for attention.
  std::vector<size_t> also;

  bool accepts(size_t value) const;
};

struct ListedRule {
  /// Empty for the whole model.
  std::string glob;
  size_t value = 0;
  /// The layers for which it is the last to match.
  std::vector<size_t> layers;
  /// What the rules before it gave the first layer that it mends.
  size_t replaced = 0;
};

class RuleLister {
 public:
  RuleLister(const Origins& origins, const std::vector<Layer>& layers);

  /// It starts with a rule for the whole model, and the last that matches wins. Absent where it would take
  /// more than `most`. There is a wish for each layer, and at least one.
  std::optional<std::vector<ListedRule>> list(const std::vector<Wish>& wishes, size_t most) const;

 private:
  struct Glob {
    std::string text;
    std::vector<size_t> layers;
  };
  class Draft;

  /// The most particular first, which wins a tie.
  std::vector<Glob> globs_;
  /// By layer, the one that is its path.
  std::vector<size_t> own_globs_;
};

}  // namespace spanlight::tuning
