// Runs the compiled model, and judges each kernel on the operands that it really got.
#pragma once

#include <string>
#include <unordered_map>

#include "app/verify/non_finite.h"
#include "app/verify/verify.h"

namespace spanlight {

struct ComputedOutput {
  /// Row-major.
  Tensor tensor;
  Masking masking;
  /// As in Allowance.
  double summed_size = 0;
};

/// The first result after a step function that LibTorch has too.
struct SteppedResult {
  Tensor tensor;
  const Node* node = nullptr;
};

/// How far a precision rule takes a kernel's result from PyTorch's on the same operands, or an output on the
/// same inputs.
struct PrecisionCost {
  /// Among the report's kernels or outputs.
  size_t index = 0;
  /// As `relative_distance` gives it.
  double distance = 0;
};

struct HighestCosts {
  std::optional<PrecisionCost> kernel;
  std::optional<PrecisionCost> output;
};

void keep_higher(std::optional<PrecisionCost>& highest, PrecisionCost cost);

struct KernelFindings {
  /// With its kernels, their indices and its outputs. An output is judged as a kernel is, from the last
  /// results that LibTorch was given, which covers the views and the folded constants that no kernel gives.
  VerifyReport report;
  std::vector<ComputedOutput> outputs;
  /// By the name of the source value.
  std::unordered_map<std::string, SteppedResult> stepped;
  /// Whether some were not kept, since they are in a loop or would take too much memory.
  bool lacks_stepped = false;
  /// Whether LibTorch ran the source graph to its end.
  bool is_complete = false;
  /// Whether a sort gave equal keys in another order than LibTorch's.
  bool has_other_order = false;
  /// Why LibTorch stopped before the end; empty where it did not.
  std::string reference_failure;
  HighestCosts costs;
};

/// With `in_float64_too`, LibTorch runs each op twice, which is slow and needed only where a kernel seems to
/// diverge without it.
KernelFindings check_kernels(const VerifyJob& job, bool in_float64_too);

/// Why a value that depends on this random op has no verdict.
std::string randomness_text(const Node& random, const Origins& origins);

/// Why an output that depends on a precision rule has no verdict.
inline constexpr const char* kOtherPrecisionText = "A precision rule asks for other numbers than PyTorch's.";

}  // namespace spanlight
