#include "core/runtime/measure.h"

#include <algorithm>

#include "core/ir/builder.h"
#include "core/ops/op.h"
#include "core/support/stopwatch.h"

namespace spanlight {
namespace {

constexpr double kBudgetMilliseconds = 1000;
constexpr double kFewestRuns = 5;
constexpr double kMostRuns = 1000;

/// A gather or a slice reads only what it gives, not all of its table.
int64_t bytes_read(const Graph& graph, const Group& kernel, Value operand) {
  const int64_t whole = graph.type(operand).bytes();
  int64_t read = 0;
  for (const NodeId id : kernel.nodes) {
    const Node& node = graph[id];
    if (std::find(node.inputs.begin(), node.inputs.end(), operand) == node.inputs.end()) continue;
    const bool picks = (node.is("gather") || node.is("slice")) && node.inputs[0] == operand;
    read += picks ? node.type().bytes() : whole;
  }
  return std::min(read, whole);
}

KernelProfile describe(const Graph& graph, const PlanStep& step) {
  const Node& last = *step.node;
  KernelProfile kernel{.name = step.group->name,
                       .device = to_string(last.device),
                       .backend = last.backend,
                       .nodes = step.group->nodes,
                       .shares = share_by_work(graph, step.group->nodes)};
  for (const NodeId id : kernel.nodes) {
    merge_spans(kernel.spans, graph[id].spans);
    kernel.flops += flops(graph, graph[id]);
  }
  for (const Value operand : step.operands) kernel.bytes += bytes_read(graph, *step.group, operand);
  for (const Result& result : last.results) kernel.bytes += result.type.bytes();
  return kernel;
}

CopyProfile describe_copy(const Graph& graph, const Node& copy) {
  return {copy.id, to_string(graph.producer(copy.inputs[0]).device), to_string(copy.device), copy.spans,
          copy.type().bytes()};
}

class KernelTimes {
 public:
  explicit KernelTimes(int runs) : runs_(runs) {}

  Observer observer_for(int run) {
    return [this, run](const Graph& graph, const PlanStep& step, const Tensor&, double milliseconds) {
      const auto [entry, is_new] = index_.try_emplace(&step, kernels_.size());
      if (is_new) kernels_.push_back({&graph, &step, std::vector<double>(runs_)});
      kernels_[entry->second].samples[run] += milliseconds;
    };
  }

  void add_to(RunReport& report) const {
    for (const auto& [graph, step, samples] : kernels_) {
      const auto add = [&](auto& profiles, auto profile) {
        profile.median_ms = quantile(samples, 0.5);
        profile.p90_ms = quantile(samples, 0.9);
        profiles.push_back(std::move(profile));
      };
      if (step->group) {
        add(report.kernels, describe(*graph, *step));
      } else {
        add(report.copies, describe_copy(*graph, *step->node));
      }
    }
  }

 private:
  struct Timed {
    const Graph* graph;
    const PlanStep* step;
    std::vector<double> samples;
  };

  int runs_;
  std::vector<Timed> kernels_;
  std::unordered_map<const PlanStep*, size_t> index_;
};

}  // namespace

Measurement measure(Program& program, const std::vector<Tensor>& inputs, int repeat, bool profile,
                    const ProgressSink& progress) {
  if (repeat != 1) {
    if (progress) progress("Warming up", 0, 0);
    const Stopwatch warm_up;
    program.run(inputs);
    if (repeat == 0)
      repeat =
          static_cast<int>(std::clamp(kBudgetMilliseconds / warm_up.milliseconds(), kFewestRuns, kMostRuns));
  }
  Measurement measurement{.report = program.setup()};
  KernelTimes times(repeat);
  for (int run = 0; run < repeat; ++run) {
    if (progress) progress(profile ? "Profiling" : "Running", run, repeat);
    const Observer observer = profile ? times.observer_for(run) : Observer{};
    measurement.outputs.clear();
    const Stopwatch stopwatch;
    measurement.outputs = program.run(inputs, observer);
    measurement.report.runs_ms.push_back(stopwatch.milliseconds());
  }
  measurement.report.median_ms = quantile(measurement.report.runs_ms, 0.5);
  times.add_to(measurement.report);
  return measurement;
}

}  // namespace spanlight
