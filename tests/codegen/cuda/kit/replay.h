// Replays a recorded run on a CUDA device, and compares its outputs with the expected ones.
//
// A plan has one step a line. Buffers and kernels are numbered as they appear, and files lie beside the plan.
//
//     allocate BYTES
//     kernel FILE.ptx
//     scratch BYTES IS_RECORD              (of the last kernel)
//     launch ENTRY BLOCKS THREADS SLOT...  (of the last kernel)
//     upload BUFFER FILE
//     run KERNEL BUFFER...
//     expect BUFFER DTYPE FILE
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "codegen/cuda/driver/context.h"

namespace spanlight::test {

std::string read_file(const std::string& path);

/// Throws on the first element that is further from its expected value than rounding explains. `dtype` is a
/// short name such as `f32`.
void require_agreement(const std::string& dtype, std::string_view actual, std::string_view expected);

/// Replays `folder`/plan.txt and gives the milliseconds of its kernels. Throws on any failure or difference.
double replay(const std::shared_ptr<cuda::Context>& context, const std::string& folder);

}  // namespace spanlight::test
