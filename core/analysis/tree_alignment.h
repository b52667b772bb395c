// Pairs the layers of two trees: by path, and then by what they are made of and hold.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace spanlight {

/// A tree is a list of these. The first is the root, and a parent comes before its children.
struct TreeLayer {
  /// The last part of its path.
  std::string name;
  uint32_t parent = 0;
  /// Hashes of what the layer itself is made of, such as its ops and the shapes of its weights. A layer with
  /// none, and none within it, is paired only by its name.
  std::vector<uint64_t> structure;
  /// Hashes that tell it from another of the same structure, such as those of its weights' values.
  std::vector<uint64_t> content;
};

enum class Naming : uint8_t {
  /// Its name is the same, or only the wrappers around it differ.
  Same,
  /// It keeps its place among numbered siblings, one of which was added or removed.
  Renumbered,
  /// It has another name, or another parent.
  Renamed,
};

/// What became of one layer in the other tree.
struct Counterpart {
  std::optional<uint32_t> layer;
  Naming naming = Naming::Same;
  /// Whether it has none, but holds layers that do, as a wrapper does.
  bool holds_pairs = false;
};

/// By layer. The roots need not be a pair, since either may wrap the other.
struct TreeAlignment {
  std::vector<Counterpart> of_a;
  std::vector<Counterpart> of_b;
};

TreeAlignment align_trees(const std::vector<TreeLayer>& a, const std::vector<TreeLayer>& b);

}  // namespace spanlight
