// Brings a tensor of any layout and dtype into a form whose numbers can be read.
#pragma once

#include <string>
#include <vector>

#include "core/ir/tensor.h"

namespace spanlight {

/// It shares the elements where they already lie in that order.
Tensor row_major(const Tensor& tensor);

/// The same numbers in a native dtype. A complex tensor gains a last axis for its two parts, and a quantized
/// one gives its integers. `tensor` is row-major.
Tensor in_native_dtype(const Tensor& tensor);

/// The shortest spelling that reads back as the same element of a tensor with a native dtype.
std::string element_text(const Tensor& tensor, int64_t offset);

/// NumPy has no bfloat16 or float8, so those become float32, and a quantized tensor its integers. `notes`
/// then says so.
Tensor for_numpy(const Tensor& tensor, const std::string& name, std::vector<std::string>& notes);

}  // namespace spanlight
