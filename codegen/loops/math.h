// The functions of C's math library as loop IR.
#pragma once

#include <string>
#include <vector>

#include "codegen/loops/builder.h"

namespace spanlight::codegen {

/// `function` is the name for doubles, such as `exp`. On float32, exp, expm1, log, log1p, tanh and erf are
/// expanded into arithmetic, which vectorises and is within a few units in the last place. The rest are
/// calls.
Expr math_function(const std::string& function, const std::vector<Expr>& arguments);
/// As exact as `exp` and a sum, and cheaper. Every sigmoid has one.
Expr one_plus_exp(Expr x);
/// The weight in a softmax of a score that lies `x` from a peak, so never far above 0. It is as exact as
/// `exp` and cheaper, but is 0 where that would be subnormal.
Expr softmax_weight(Expr x);

}  // namespace spanlight::codegen
