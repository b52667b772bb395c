// Evaluates arithmetic on sizes and other known numbers while the graph is imported.
#pragma once

#include <optional>

#include "core/ops/builder.h"

namespace spanlight {

/// The number that a 0-d value holds, where elementwise ops compute it from literals alone.
std::optional<Attribute> evaluate_scalar(const Builder& builder, Value value);

/// The number as an element of `dtype` holds it: rounded, truncated or wrapped around.
Attribute as_element_of(DType dtype, const Attribute& number);

}  // namespace spanlight
