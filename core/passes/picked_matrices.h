// Finds a mixture of experts that is written as a product with `weight[picks]`.
#pragma once

#include "core/passes/rewriter.h"

namespace spanlight {

/// Makes it a gather_matmul, which reads the picked matrices where they lie and copies none.
Replacement recognise_picked_matrices(Rewriter& rewriter, const Node& product);

}  // namespace spanlight
