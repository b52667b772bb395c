// Copies from a GPU's global memory into its local memory, which go on while the item does other work.
#pragma once

#include "codegen/loops/builder.h"

namespace spanlight::codegen {

/// What one copy takes. Both addresses are multiples of it.
inline constexpr int64_t kCopyBytes = 16;

/// Where the mask does not hold, it reads nothing and writes zeros.
inline void start_copy(Expr to, Expr from, Expr mask) {
  to.builder().append({.opcode = Opcode::StartCopy, .operands = {to.id(), from.id(), mask.id()}});
}

/// Makes a batch of the copies that the item has started since the last one. It may be empty.
inline void end_copies(ProgramBuilder& builder) { builder.append({.opcode = Opcode::EndCopies}); }

/// Waits for all but the item's latest `pending` batches. Other items see them after a barrier.
inline void await_copies(ProgramBuilder& builder, int64_t pending) {
  builder.append({.opcode = Opcode::AwaitCopies, .integer = pending});
}

}  // namespace spanlight::codegen
