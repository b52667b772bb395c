// Makes the calls of LibTorch that the conversion needs although the model does not make them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/ops/builder.h"

namespace spanlight {

/// `op` is `aten::where`, or with an overload `aten::where.self`. The operands go by their names in its
/// schema.
Value add_helper_call(Builder& builder, std::string_view op,
                      const std::vector<std::pair<const char*, Value>>& operands, TensorType result,
                      std::string reason);

}  // namespace spanlight
