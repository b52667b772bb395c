// The movement ops as changes of coordinates.
#pragma once

#include "codegen/schedule/common/kernel_writer.h"

namespace spanlight::codegen {

/// An element of a movement node's result. Operands that a lane does not take from are not read for it.
Expr moved_element(KernelWriter& writer, const Node& node, const Point& point);

}  // namespace spanlight::codegen
