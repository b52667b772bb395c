// What PTX's instructions compute, on the bits of their operands.
#pragma once

#include <array>

#include "tests/codegen/cuda/stand_in/ptx_code.h"

namespace spanlight::stand_in {

/// Keeps the type's bits, and fills the rest with its sign or with zeros.
inline uint64_t extended(uint64_t value, ScalarType type) {
  const int spare = 64 - type.bits;
  return type.kind == 's' ? static_cast<int64_t>(value << spare) >> spare : value << spare >> spare;
}

/// For a statement that gives one value, and touches neither memory nor the flow of control.
uint64_t evaluate(const Statement& statement, const std::array<uint64_t, 4>& operands);

}  // namespace spanlight::stand_in
