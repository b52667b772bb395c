// Follows a run of the compiled model, to know the operands that each kernel has read.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/ir/tensor.h"
#include "core/runtime/plan.h"

namespace spanlight {

/// A run shows only the results of its kernels. This takes the steps between them again on the host: views,
/// copies, and the way of values into and out of branches and loops.
class OperandTracker {
 public:
  /// `constant_value` gives a constant in its layout.
  OperandTracker(const Graph& graph, const std::vector<Tensor>& inputs,
                 std::function<Tensor(const Node&)> constant_value);

  /// Those of the next kernel, row-major.
  std::vector<Tensor> operands() const;
  /// Takes that kernel's results, in their layouts and in memory that stays as it is.
  void pass(std::vector<Tensor> results);

 private:
  struct Schedule {
    Plan plan;
    /// The last step that reads each value. An output has none.
    std::unordered_map<Value, size_t> last_reads;
  };

  /// One run of the model's graph, or of a region.
  struct Frame {
    const Graph* graph = nullptr;
    const Schedule* schedule = nullptr;
    size_t next = 0;
    std::unordered_map<Value, Tensor> values;
    /// Those of the loop that the next step is, as they are in this turn.
    std::vector<Tensor> loop_operands;

    const PlanStep& step() const { return schedule->plan.steps.at(next); }
  };

  std::vector<Tensor> read(const std::vector<Value>& values) const;
  void enter(const Graph& graph, std::span<const Tensor> inputs);
  void leave_region();
  void finish_step(std::vector<Tensor> results);
  void go_to_next_kernel();

  std::function<Tensor(const Node&)> constant_value_;
  std::unordered_map<const Graph*, Schedule> schedules_;
  std::vector<Frame> frames_;
};

}  // namespace spanlight
