// Winograd's transforms of the input and the output along one axis, at the points of core/ops/winograd.h.
#pragma once

#include <vector>

#include "codegen/loops/builder.h"

namespace spanlight::codegen {

/// From m + 2 neighbouring inputs to as many points.
std::vector<Expr> winograd_points(const std::vector<Expr>& inputs);
/// From the products at m + 2 points to m outputs.
std::vector<Expr> winograd_outputs(const std::vector<Expr>& points);

}  // namespace spanlight::codegen
