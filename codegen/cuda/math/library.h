// C's math library as loop IR, for a target that has none to call.
#pragma once

#include <string>
#include <vector>

#include "codegen/loops/builder.h"

namespace spanlight::codegen {

/// What a Call of `function`, such as `sin` or `sinf`, gives on scalars. Float32 is computed in float64 and
/// rounded. Throws where there is no such function.
Expr expand_call(const std::string& function, const std::vector<Expr>& arguments);

}  // namespace spanlight::codegen
