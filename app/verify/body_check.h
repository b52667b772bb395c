// Judges a kernel against its own body in the IR, where a precision rule keeps it from computing what PyTorch
// does.
#pragma once

#include <optional>
#include <unordered_map>

#include "app/verify/lineage.h"
#include "app/verify/operands.h"
#include "app/verify/verify.h"

namespace spanlight {

class BodyCheck {
 public:
  /// `lineages` are those of the job's graph. Both must outlive this.
  BodyCheck(const VerifyJob& job, const Lineages& lineages);

  /// For the native kernel that has just run, and its row-major result. It diverges too where a constant that
  /// it reads is not what that one's definition gives. `summed_size` is as in Allowance. Throws where
  /// LibTorch cannot evaluate the body.
  Comparison judge(const Graph& owner, const PlanStep& step, const Tensor& result, double summed_size);
  /// Called last for each kernel, judged or not; see OperandTracker.
  void pass(std::vector<Tensor> results) { tracker_.pass(std::move(results)); }

 private:
  const std::optional<Comparison>& fault_in(const Node& constant, const Tensor& value);

  const Lineages* lineages_;
  OperandTracker tracker_;
  /// By the constants that have been checked.
  std::unordered_map<NodeId, std::optional<Comparison>> faults_;
};

}  // namespace spanlight
