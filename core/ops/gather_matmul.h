// The product of a mixture of experts, in which each row picks the matrix that it meets.
#pragma once

#include <algorithm>
#include <string_view>

#include "core/ir/graph.h"

namespace spanlight {

inline constexpr std::string_view kGatherMatmul = "gather_matmul";

/// How much of `whole`, a size of all its matrices, one run reads at most: each row picks only one.
inline int64_t picked_share(const Graph& graph, const Node& product, int64_t whole) {
  const int64_t matrices = graph.type(product.inputs[1]).shape[0];
  return whole / matrices * std::min(matrices, product.type().shape[0]);
}

}  // namespace spanlight
