// Runs and types the calls that have no native form, through LibTorch.
#pragma once

#include <memory>

#include "core/runtime/foreign.h"

namespace spanlight {

std::unique_ptr<ForeignRuntime> make_libtorch_runtime();

}  // namespace spanlight
