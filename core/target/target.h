// What layouts and schedules need to know of a processor.
#pragma once

#include <cstdint>
#include <string>

#include "core/ir/tensor_type.h"

namespace spanlight {

struct Target {
  /// LLVM's name for it: `skylake-avx512`.
  std::string name = "generic";
  int64_t vector_bytes = 32;
  int64_t vector_registers = 16;
  /// Data cache that one core has to itself.
  int64_t l1_bytes = int64_t{32} * 1024;
  int64_t l2_bytes = int64_t{512} * 1024;
  /// How many threads share a kernel. It shapes the tasks, and never changes a result.
  int64_t threads = 1;

  int64_t lanes(DType dtype) const { return vector_bytes / size_of(compute_type(dtype)); }
};

/// The width, in whole vectors, of the panels that a contraction with `columns` outputs a row wants its
/// second operand packed in. It is also the width of the register tile.
int64_t panel_width(const Target& target, DType dtype, int64_t columns);

}  // namespace spanlight
