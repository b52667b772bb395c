// Checks what a model asserts: during the import where that is known, and otherwise in each run.
#pragma once

#include <string>

#include "core/ops/builder.h"

namespace spanlight {

/// Adds a node that ends a run with `message` unless the one element of `condition` is true.
void add_assertion(Builder& builder, Value condition, std::string message);

}  // namespace spanlight
