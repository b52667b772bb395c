// Keeps folded and packed weights from one plan of a model to the next.
#pragma once

#include <string>
#include <unordered_map>

#include "core/runtime/artifact.h"

namespace spanlight {

/// Node ids differ from plan to plan, so a constant is known by how it is computed and laid out. That holds
/// only within one conversion of one file.
class PackedWeights {
 public:
  /// Those of a final graph's constants that are held. All others are freed, to make room for the new ones.
  Constants keep_only_for(const Graph& graph);
  void add(const Graph& graph, const Constants& computed);

 private:
  /// Equal for two nodes exactly when they compute the same from the same weights, in the same layout.
  using Recipe = size_t;
  using Recipes = std::unordered_map<const Node*, Recipe>;

  Recipe recipe_of_constant(const Node& constant, Recipes& found);
  Recipe number_of(const std::string& text);

  /// A recipe's text names its operands by their numbers, which keeps it short however deep it goes.
  std::unordered_map<std::string, Recipe> numbers_;
  std::unordered_map<Recipe, Tensor> tensors_;
};

}  // namespace spanlight
