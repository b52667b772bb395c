// Runs a source op a second time with its floats in float64, to see how much of its result is rounding.
#pragma once

#include "app/reference/calls.h"

namespace spanlight::reference {

/// A copy that shares no tensor with `value`, with each float in float64.
c10::IValue copy_in_float64(const c10::IValue& value);

/// The same for a tensor that keeps its place in a copy of all of its storage.
at::Tensor copy_storage_in_float64(const at::Tensor& tensor);

/// The results of `wide`, whose arguments are those of `saved` in float64. Where the op cannot run so, or
/// gives other shapes, they are copies of `saved_results`.
Values call_in_float64(Call wide, const Call& saved, const Values& saved_results);

}  // namespace spanlight::reference
