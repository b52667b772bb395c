// The families of tensor ops that PyTorch and torchao define in Python, written again on LibTorch's ops.
#pragma once

#include <optional>
#include <string>

#include "app/reference/calls.h"

namespace spanlight::reference {

/// Each takes the op's name without its namespace, and is absent for an op that it does not know.
std::optional<Values> call_prim(const std::string& name, Call& call);
std::optional<Values> call_quantized_decomposed(const std::string& name, Call& call);
std::optional<Values> call_torchao(const std::string& name, Call& call);

}  // namespace spanlight::reference
