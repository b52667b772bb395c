// Parts of composite ops that passes need on their own.
#pragma once

#include "core/ops/builder.h"

namespace spanlight {

/// A batch norm as `x * scale + shift`, with one number a channel in each, in the compute type.
struct ChannelAffine {
  Value scale;
  Value shift;
};

/// `operands` and `attributes` are those of a batch_norm node.
ChannelAffine batch_norm_affine(Builder& builder, const std::vector<Value>& operands,
                                const Attributes& attributes);

}  // namespace spanlight
