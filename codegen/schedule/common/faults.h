// Reads what a kernel's index checks have recorded.
#pragma once

#include <cstdint>
#include <span>

#include "codegen/loops/program.h"
#include "core/runtime/device.h"

namespace spanlight::codegen {

/// `record` is what the check's buffer holds after a run.
inline void raise_if_faulty(const IndexCheck& check, std::span<const int64_t> record) {
  if (record[0] == 0) return;
  throw KernelFault(
      cat("index ", record[1], " is out of range for axis ", check.axis, " of size ", check.size),
      check.position);
}

}  // namespace spanlight::codegen
