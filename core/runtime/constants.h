// Evaluates a model's constants once, with the same kernels as everything else.
#pragma once

#include <optional>
#include <vector>

#include "core/runtime/executor.h"

namespace spanlight {

class ConstantEvaluator {
 public:
  /// Adds the kernels that fold and pack the constants of `graph` to the context's set.
  ConstantEvaluator(const Graph& graph, const Target& target, ExecutionContext& context);

  /// Reads the weights and runs those kernels. A weight that is used as it is stays mapped from its file.
  Constants evaluate() &&;

 private:
  /// Literals and weights, both of the model and of the definitions.
  std::vector<NodePtr> leaves_;
  /// The constants that the executor gives, in the order of its outputs.
  std::vector<const Node*> computed_;
  std::optional<Executor> executor_;
};

}  // namespace spanlight
