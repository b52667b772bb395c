// The geometry that convolution and pooling share.
#pragma once

#include <array>
#include <cstdint>

#include "core/ops/op.h"

namespace spanlight {

/// The float32 numbers in the widest vector of any processor.
inline constexpr int64_t kMostLanes = 16;

/// How a window moves along one spatial axis. Tap `t` of output `o` reads `o * stride - before + t *
/// dilation`.
struct WindowAxis {
  int64_t input = 0;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  /// Padding.
  int64_t before = 0;
  int64_t after = 0;
  int64_t output = 0;

  /// The inputs from the first tap to the last.
  int64_t reach() const { return (dilation * (taps - 1)) + 1; }
  /// Whether each output reads the input at its own place.
  bool is_pointwise() const { return taps == 1 && stride == 1 && before + after == 0; }
};

/// How many places the window takes. Throws where it makes no sense.
int64_t output_length(const WindowAxis& axis, bool ceil_mode = false);
/// Height and width of a convolution or a pooling. Throws where they make no sense.
std::array<WindowAxis, 2> window_of(const Signature& use);
/// Whether each channel stands alone or with a few neighbours: in pooling, in a depthwise convolution, and in
/// one whose groups keep 2, 4, 8 or 16 channels.
bool is_window(const Graph& graph, const Node& node);
/// Whether a convolution with these filters, [O,C/groups,...], is such a window.
bool has_narrow_groups(const Shape& filters, int64_t groups);
/// Whether each group of a convolution can be a product of its own in any precision: it is the only one, or
/// it has over 16 filters, in a multiple of 8, and fills whole words of bytes with its channels.
bool has_wide_groups(const Shape& filters, int64_t groups);

/// How many operands a `conv2d` with these attributes has beside its bias, which is the third if it has one.
size_t operands_without_bias(const Attributes& convolution);
bool has_bias(const Node& convolution);

}  // namespace spanlight
