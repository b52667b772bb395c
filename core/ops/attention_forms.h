// The ways in which the CPU runs attention. `chain_kernels` chooses one, and notes it in the kernel's plan.
#pragma once

#include "core/ir/kernel_plan.h"

namespace spanlight {

enum class AttentionForm : uint8_t {
  /// A block of queries holds all its scores at once.
  WholeRows,
  /// A block of queries takes the live keys a block at a time, with a running softmax.
  KeyBlocks,
  /// The few queries of a decoding step read keys and values where they lie, and threads share the live keys.
  FewQueries,
};

/// The most that count as few.
inline constexpr int64_t kFewQueries = 4;
inline constexpr const char* kAttentionFormChoice = "form";

inline AttentionForm attention_form(const KernelPlan& plan) {
  const auto choice = plan.choices.find(kAttentionFormChoice);
  return choice == plan.choices.end() ? AttentionForm::WholeRows
                                      : static_cast<AttentionForm>(choice->second.at(0));
}

}  // namespace spanlight
