// The code for a few neighbouring results of pooling, or of a convolution that is depthwise or has narrow
// groups.
#pragma once

#include "codegen/schedule/common/kernel_writer.h"
#include "core/ops/window.h"

namespace spanlight::codegen {

/// Where a tap of an output reads along an axis. In the padding, that lies outside the input.
inline Index input_position(const WindowAxis& axis, const Index& output, const Index& tap) {
  return (output * axis.stride) - axis.before + (tap * axis.dilation);
}

/// Computes and stores `pixels` results along a line from `first` on, for `lanes` channels each. Where
/// `first` varies along the line instead, they are vectors of pixels.
void write_window_tile(KernelWriter& writer, const Node& anchor, const Point& first, int64_t pixels,
                       int64_t lanes);

}  // namespace spanlight::codegen
