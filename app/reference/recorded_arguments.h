// The arguments of a call that LibTorch has made, as Python would give them.
#pragma once

#include <ATen/core/function_schema.h>

#include <functional>
#include <vector>

#include "app/reference/calls.h"
#include "app/reference/recording.h"

namespace spanlight::reference {

/// The call's value for the schema's argument of that number; null where it leaves it out.
const c10::IValue* given_argument(Call& call, const c10::FunctionSchema& schema, size_t position);

/// `schema` is null for an op that PyTorch defines in Python. Throws a clause where Python has no spelling
/// for a value.
std::vector<RecordedArgument> recorded_arguments(Call& call, const c10::FunctionSchema* schema,
                                                 const std::function<Operand(const at::Tensor&)>& number_of);

}  // namespace spanlight::reference
