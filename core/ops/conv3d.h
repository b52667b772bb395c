// The 3-D convolution that is depthwise or has narrow groups. It is a window that also goes through planes,
// which lie along the batch axis, so that its operands are images like any other window's.
#pragma once

#include <string_view>

#include "core/ops/window.h"

namespace spanlight {

inline constexpr std::string_view kConv3d = "conv3d";
/// Its attribute [planes, stride, dilation, before, after].
inline constexpr std::string_view kDepth = "depth";

OpDefinition conv3d_op();
/// Whether it takes these filters, [O,C/groups,...]: those of narrow groups, or one for a single channel.
bool suits_conv3d(const Shape& filters, int64_t groups);
/// How a window moves through planes. Any but a conv3d has one plane and one tap. Throws where it makes no
/// sense.
WindowAxis depth_of(const Signature& use);

}  // namespace spanlight
