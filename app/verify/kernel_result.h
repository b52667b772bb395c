// What Verify keeps of a kernel's result until LibTorch reaches it, and how the report names and ranks it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/tensors/codes.h"
#include "app/verify/comparison.h"
#include "app/verify/non_finite.h"

namespace spanlight {

/// One result of one run of a kernel.
struct KernelResult {
  /// Row-major, and its own copy.
  Tensor tensor;
  const Node* node = nullptr;
  uint32_t index = 0;
  /// In the report.
  size_t kernel = 0;
  /// Among all results, in the order that they were computed.
  int64_t sequence = 0;
  NonFinite counts;
  Masking masking;
  /// The typical size of its largest operand, where it only adds them up or they cancel.
  double summed_size = 0;
  /// In a loop, the comparison with the nearest turn of LibTorch's so far.
  std::optional<Comparison> nearest;
  /// The comparison with the kernel's own body, where PyTorch's value is no measure.
  std::optional<Comparison> own;
  /// Where it holds codes.
  std::optional<CodeGrid> grid;

  /// What it stands for, in the dtype that PyTorch has.
  Tensor as_source(const Tensor& theirs) const;
};

/// A comparison that has only the name, layers and place of these nodes.
Comparison identity_of(const std::string& name, const Graph& graph, const std::vector<NodeId>& nodes);
/// A kernel with several results, or in a loop, is reported by the first that diverges, or else by the worst.
bool is_worse(const Comparison& later, const Comparison& earlier);

}  // namespace spanlight
