// The ops that put elements in order. Where keys are equal, PyTorch promises no order among them.
#pragma once

#include <ATen/core/Tensor.h>

#include "app/reference/calls.h"

namespace spanlight::reference {

/// Makes the indices among `results` those of a stable sort, which is one of the right answers. Generated
/// code gives that one too, so the two agree even where the indices never leave a kernel. Other ops' results
/// stay.
void break_ties_stably(Call& call, Values& results);

/// Whether `candidate` is as right as `results[index]`, though it orders equal keys otherwise. It is false
/// for any other op, and for a sort that is asked to be stable.
bool is_another_valid_order(Call& call, const Values& results, size_t index, const at::Tensor& candidate);

}  // namespace spanlight::reference
