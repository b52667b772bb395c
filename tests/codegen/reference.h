// Evaluates a kernel's body with LibTorch, node by node.
#pragma once

#include <vector>

#include "core/ir/graph.h"
#include "core/ir/tensor.h"

namespace spanlight::test {

/// The inputs and the result are row-major, whatever layouts the body names.
Tensor evaluate_with_libtorch(const Graph& body, const std::vector<Tensor>& inputs);

}  // namespace spanlight::test
