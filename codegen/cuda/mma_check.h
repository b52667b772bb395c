// Tells whether a device's tensor cores may be used. Few machines can test their code, so each device is
// checked before it is trusted.
#pragma once

#include <string>

#include "codegen/schedule/gpu/tuning.h"

namespace spanlight::cuda {

/// Runs a product of each dtype that the target's tensor cores take, and again in its portable form. Gives a
/// clause on the first difference, or nothing.
std::string mma_difference(const Target& target, DeviceQueue& queue, const codegen::CompileAll& compile);

Target without_mma(Target target);

}  // namespace spanlight::cuda
