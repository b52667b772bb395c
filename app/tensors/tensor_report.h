// Sums up a tensor: its statistics, its histogram and a window on its values.
#pragma once

#include "core/ir/tensor.h"
#include "core/protocol/reports.h"

namespace spanlight {

/// All of a report but its name and its slice. `tensor` is row-major.
TensorReport summarise_tensor(const Tensor& tensor, int bins);

/// The window is cut to the tensor's shape, and to 512 rows and columns.
TensorSlice slice_tensor(const Tensor& tensor, SliceWindow window);

}  // namespace spanlight
