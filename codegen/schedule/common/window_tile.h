// The code for a few neighbouring results of pooling, or of a convolution that is depthwise or has narrow
// groups.
#pragma once

#include "codegen/schedule/common/kernel_writer.h"

namespace spanlight::codegen {

/// Computes and stores `pixels` results along a line from `first` on, for `lanes` channels each.
void write_window_tile(KernelWriter& writer, const Node& anchor, const Point& first, int64_t pixels,
                       int64_t lanes);

}  // namespace spanlight::codegen
