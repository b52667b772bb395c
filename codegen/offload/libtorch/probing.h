// Finds the types of an op's results by calling it.
#pragma once

#include <vector>

#include "core/runtime/foreign.h"

namespace spanlight::libtorch {

/// As ForeignRuntime::infer.
std::vector<ForeignReturn> probe(const Attributes& call, const std::vector<TensorType>& operands);

}  // namespace spanlight::libtorch
