// What a card says of an op's attributes and constants.
#pragma once

#include <string>

#include "ui/logic/graph/constant_names.h"

namespace spanlight::ui {

/// `weight 64×3×7×7`, or a literal's value.
std::string constant_text(const Node& constant, const Node& reader, const ConstantNames& names);
/// What tells one use of an op from the next at a glance: `stride 2×2`, `float32 → uint8`.
std::string op_note(const StageIndex::Entry& entry);

}  // namespace spanlight::ui
