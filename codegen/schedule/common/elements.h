// The code for one element of a map or a scatter, whichever loops lead to it.
#pragma once

#include "codegen/schedule/common/kernel_writer.h"

namespace spanlight::codegen {

/// Stores an element of `value` in the output, or a zero in the padding of its last panel.
void write_map_element(KernelWriter& writer, Value value, const Point& point);

/// The shape that a scatter's updates broadcast to.
Shape updates_shape(const Graph& body, const Node& scatter);
/// Merges the update at a point of that shape into the output.
void write_update(KernelWriter& writer, const Node& scatter, const Point& point);

}  // namespace spanlight::codegen
