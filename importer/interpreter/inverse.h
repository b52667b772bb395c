// Undoes the nodes that make a view, which is how a write reaches what the view was made of.
//
//   reshape, transpose    the opposite reshape or transpose of the new contents
//   broadcast             the first element along each expanded axis
//   slice                 `update_slice` into the old contents
//   gather                `scatter` into the old contents
//   an opaque view        the matching call of LibTorch, such as `select_scatter` for `select`
#pragma once

#include <functional>
#include <vector>

#include "core/ops/builder.h"

namespace spanlight {

/// The first operand of `view`, of shape `before`, once `part` stands in place of the view's result.
/// `operands` gives the view's current operands, and is called only where some of their elements remain.
Value invert_view(Builder& builder, const Node& view, const Shape& before, Value part,
                  const std::function<std::vector<Value>()>& operands);

/// `whole` with `part` in place of `view`, which movement nodes of this builder made from it.
Value replace_view(Builder& builder, Value whole, Value view, Value part);

}  // namespace spanlight
