// Runs the plan of one graph.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/ir/tensor.h"
#include "core/runtime/artifact.h"
#include "core/runtime/devices.h"
#include "core/runtime/foreign.h"
#include "core/runtime/kernel_series.h"
#include "core/runtime/model_state.h"
#include "core/runtime/plan.h"

namespace spanlight {

/// Called after each kernel, native or not, and each copy. `results` are as the step's device holds them, and
/// are valid only during the call.
using Observer = std::function<void(const Graph& graph, const PlanStep& step, std::span<const Tensor> results,
                                    double milliseconds)>;

/// What an Observer looks at.
enum class Watching : uint8_t {
  /// It is told of each step before the next starts.
  Results,
  /// It is told of a GPU's kernels after the last of their series, and is given no results for them.
  Times,
};

/// What the executors of one model share.
struct ExecutionContext {
  const Origins& origins;
  const Artifact& artifact;
  /// One for each of the artifact's, once they are loaded.
  const std::vector<std::shared_ptr<const Kernel>>& kernels;
  ThreadPool& pool;
  Devices& devices;
  ForeignProvider foreign;
  /// Of the run under way.
  Watching watching = Watching::Results;
  ModelState state;
};

/// A copy in the host's memory of a tensor that `queue` holds.
Tensor downloaded(const Tensor& tensor, DeviceQueue& queue);

class Executor {
 public:
  /// `graph` is one of the artifact's, or a region of one. The kernels must be loaded before `run`.
  Executor(std::shared_ptr<const Graph> graph, ExecutionContext& context);

  /// Takes the value of every constant, those in regions too, uploads it where needed, and allocates the
  /// arena.
  void bind(const Constants& constants);
  /// Inputs and outputs are row-major. No later run writes to an output that the caller still holds. A fault
  /// in a series of kernels comes as a KernelFault, since only a run whose results are watched can name its
  /// layer.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs, const Observer& observer);

  /// With those of its regions.
  int64_t arena_bytes() const;

 private:
  struct Step {
    const PlanStep* planned = nullptr;
    /// Indices into `values_`. Results are consecutive.
    std::vector<size_t> operands;
    size_t result = 0;
    /// Absent where the result is empty.
    std::optional<size_t> kernel;
    /// Null on the host. A copy also has that of its source.
    DeviceQueue* queue = nullptr;
    DeviceQueue* source_queue = nullptr;
    /// Whether other threads than ours do the work.
    bool is_outsourced = false;
    bool is_in_arena = false;
    bool has_changing_indices = true;
    ForeignFunction foreign;
    std::vector<Executor> regions;
    /// Where it is the first of a series of kernels, with only views between them: that, and how many steps
    /// it has.
    std::unique_ptr<KernelSeries> series;
    size_t steps_in_series = 0;
  };

  size_t slot(Value value) const { return first_slot_[graph_->position(value.node)] + value.index; }
  Step prepare(const PlanStep& planned);
  void find_series();
  void run_series(std::span<Step> steps, const Observer& observer);
  void run_step(Step& step, const Observer& observer);
  void run_observed(Step& step, const Observer& observer);
  Tensor& result_of(const Step& step);
  void run_copy(const Step& step);
  void run_kernel(const Step& step);
  void run_foreign(const Step& step);
  void run_control(Step& step, const Observer& observer);
  std::vector<Tensor> operands_of(const Step& step) const;
  void store(const Step& step, std::vector<Tensor> results);
  void release_results();
  [[noreturn]] void blame(SpanId span, const std::string& cause) const;

  std::shared_ptr<const Graph> graph_;
  ExecutionContext* context_;
  std::unique_ptr<const Plan> plan_;
  std::vector<size_t> first_slot_;
  std::vector<Tensor> values_;
  std::vector<Step> steps_;
  std::vector<std::byte*> pointers_;
};

}  // namespace spanlight
