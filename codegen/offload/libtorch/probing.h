// Finds the types and strides of an op's results by calling it.
#pragma once

#include <vector>

#include "core/runtime/foreign.h"

namespace spanlight::libtorch {

/// As ForeignRuntime::infer.
std::vector<ForeignReturn> probe(const Attributes& call, const std::vector<TensorType>& operands);
/// As ForeignRuntime::strides.
std::vector<std::optional<StridedType>> probe_strides(const Attributes& call,
                                                      const std::vector<StridedType>& operands);

}  // namespace spanlight::libtorch
