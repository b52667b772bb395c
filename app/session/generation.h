// Greedy decoding: a step whose cache is state is fed its own most likely token, again and again.
#pragma once

#include <vector>

#include "core/runtime/program.h"

namespace spanlight {

struct Generation {
  std::vector<int64_t> tokens;
  /// Of each token's step.
  std::vector<double> steps_ms;
};

/// `inputs` start with one token and its position, as `export --static-cache` has them. Throws for any other
/// model, and where the cache is full before `count` tokens.
Generation generate(Program& program, std::vector<Tensor> inputs, int64_t count);

}  // namespace spanlight
