#include "core/runtime/measure.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "core/ops/builder.h"
#include "core/ops/precisions.h"
#include "core/ops/winograd.h"
#include "core/support/stopwatch.h"

namespace spanlight {
namespace {

constexpr double kBudgetMilliseconds = 1000;
constexpr int kFewestRuns = 5;
constexpr int kMostRuns = 1000;
/// Which run is typical is known only at the end, so some are recorded, evenly spaced, and one is chosen.
constexpr size_t kMostTimelines = 16;
constexpr size_t kMostEvents = 200'000;

int64_t known_bytes(const TensorType& type) { return type.is_static() ? type.bytes() : 0; }

/// A gather or a slice reads only what it gives, not all of its table.
int64_t bytes_read(const Graph& graph, const Group& kernel, Value operand) {
  const int64_t whole = known_bytes(graph.type(operand));
  int64_t read = 0;
  for (const NodeId id : kernel.nodes) {
    const Node& node = graph[id];
    if (std::find(node.inputs.begin(), node.inputs.end(), operand) == node.inputs.end()) continue;
    const bool picks = (node.is("gather") || node.is("slice")) && node.inputs[0] == operand;
    read += picks ? node.type().bytes() : whole;
  }
  return std::min(read, whole);
}

KernelProfile describe(const Graph& graph, const PlanStep& step, const Artifact& artifact) {
  const Node& last = *step.node;
  KernelProfile kernel{.name = step.group->name,
                       .device = to_string(last.device),
                       .backend = last.backend,
                       .nodes = step.group->nodes,
                       .spans = spans_of(graph, *step.group),
                       .shares = share_by_work(graph, step.group->nodes)};
  kernel.precision = precision_of(graph, *step.group);
  if (last.backend != kNative) {
    kernel.instructions = to_string(last.backend);
  } else if (const auto number = artifact.kernel_numbers.find(step.group);
             number != artifact.kernel_numbers.end()) {
    kernel.instructions = artifact.kernels[number->second].source.plan.instructions;
  }
  for (const NodeId id : kernel.nodes) {
    kernel.flops += performed_flops(graph, graph[id]);
    kernel.ops.push_back(graph[id].label());
  }
  for (const Value operand : step.operands) {
    kernel.bytes += bytes_read(graph, *step.group, operand);
    kernel.operand_types.push_back(to_string(graph.type(operand).plain()));
  }
  for (const Result& result : last.results) {
    kernel.bytes += known_bytes(result.type);
    kernel.result_types.push_back(to_string(result.type.plain()));
  }
  return kernel;
}

CopyProfile describe_copy(const Graph& graph, const Node& copy) {
  return {copy.id, to_string(graph.producer(copy.inputs[0]).device), to_string(copy.device), copy.spans,
          copy.type().bytes()};
}

/// Notes the arena's bytes in use at each step, by the step's node. A region's arena adds to `outer_bytes`.
void add_arena_use(const Graph& graph, int64_t outer_bytes, std::unordered_map<NodeId, int64_t>& use) {
  const Plan plan = make_plan(graph);
  std::vector<int64_t> changes(plan.steps.size() + 1);
  for (const ArenaBuffer& buffer : plan.buffers) {
    changes[buffer.first_step] += buffer.bytes;
    changes[buffer.last_step + 1] -= buffer.bytes;
  }
  int64_t bytes = outer_bytes;
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const Node& node = *plan.steps[index].node;
    bytes += changes[index];
    use[node.id] = std::max(use[node.id], bytes);
    for (const auto& region : node.regions) add_arena_use(*region, bytes, use);
  }
}

/// Collects the times of the steps. It works between kernels, so it leaves all it can to `add_to`.
class Recorder {
 public:
  Observer observer_for_next_run() {
    const int run = runs_++;
    for (Timed& timed : steps_) timed.samples.push_back(0);
    if (run % stride_ == 0 && timelines_.size() == kMostTimelines) halve_timelines();
    Timeline* timeline = run % stride_ == 0 ? &timelines_.emplace_back() : nullptr;
    if (timeline) timeline->events.reserve(std::min(steps_.size(), kMostEvents));
    next_ = 0;
    return [this, run, timeline, clock = Stopwatch()](const Graph& graph, const PlanStep& step,
                                                      std::span<const Tensor>, double milliseconds) {
      const uint32_t index = index_of(graph, step);
      steps_[index].samples[run] += milliseconds;
      ++steps_[index].turns;
      if (!timeline) return;
      if (timeline->events.size() == kMostEvents) return static_cast<void>(++timeline->left_out);
      timeline->events.push_back(
          {.index = index, .start_ms = clock.milliseconds() - milliseconds, .length_ms = milliseconds});
    };
  }

  void add_to(RunReport& report, const Artifact& artifact) {
    std::vector<uint32_t> listed_at;
    std::vector<double> copies(runs_);
    std::vector<double> outside = report.runs_ms;
    for (const auto& [graph, step, samples, turns] : steps_) {
      const auto add = [&](auto& profiles, auto profile) {
        profile.median_ms = quantile(samples, 0.5);
        profile.p90_ms = quantile(samples, 0.9);
        listed_at.push_back(profiles.size());
        profiles.push_back(std::move(profile));
      };
      if (step->group) {
        add(report.kernels, describe(*graph, *step, artifact));
        report.kernels.back().spread_ms = spread(samples);
        report.kernels.back().rounds = static_cast<double>(turns) / runs_;
      } else {
        add(report.copies, describe_copy(*graph, *step->node));
      }
      for (int run = 0; run < runs_; ++run) {
        outside[run] -= samples[run];
        if (!step->group) copies[run] += samples[run];
      }
    }
    report.copies_ms = quantile(copies, 0.5);
    report.outside_ms = std::max(quantile(outside, 0.5), 0.0);
    report.timeline = typical_timeline(report);
    complete(report.timeline, listed_at);
  }

 private:
  struct Timed {
    const Graph* graph;
    const PlanStep* step;
    std::vector<double> samples;
    int64_t turns = 0;
  };

  void halve_timelines() {
    for (size_t index = 1; index < kMostTimelines / 2; ++index)
      timelines_[index] = std::move(timelines_[2 * index]);
    timelines_.resize(kMostTimelines / 2);
    stride_ *= 2;
  }

  /// Outside control flow the steps come in the order of the run before, which spares the look-up.
  uint32_t index_of(const Graph& graph, const PlanStep& step) {
    if (next_ == steps_.size() || steps_[next_].step != &step) {
      const auto [entry, is_new] = index_.try_emplace(&step, steps_.size());
      if (is_new) steps_.push_back({&graph, &step, std::vector<double>(runs_)});
      next_ = entry->second;
    }
    return next_++;
  }

  Timeline typical_timeline(const RunReport& report) {
    for (size_t index = 0; index < timelines_.size(); ++index)
      timelines_[index].length_ms = report.runs_ms[index * stride_];
    return std::move(*std::ranges::min_element(timelines_, {}, [&](const Timeline& timeline) {
      return std::abs(timeline.length_ms - report.median_ms);
    }));
  }

  void complete(Timeline& timeline, const std::vector<uint32_t>& listed_at) const {
    std::unordered_set<const Graph*> graphs;
    std::unordered_map<NodeId, int64_t> arena_use;
    for (const Timed& timed : steps_) {
      if (graphs.insert(timed.graph).second) add_arena_use(*timed.graph, 0, arena_use);
    }
    // A device times itself, and its clock need not agree with the host's.
    double end = 0;
    for (TimelineEvent& event : timeline.events) {
      const PlanStep& step = *steps_[event.index].step;
      event = {step.group == nullptr, listed_at[event.index], std::max(event.start_ms, end), event.length_ms,
               arena_use.at(step.node->id)};
      end = event.start_ms + event.length_ms;
    }
    timeline.length_ms = std::max(timeline.length_ms, end);
  }

  int runs_ = 0;
  int stride_ = 1;
  std::vector<Timed> steps_;
  std::unordered_map<const PlanStep*, size_t> index_;
  size_t next_ = 0;
  std::vector<Timeline> timelines_;
};

}  // namespace

Measurement measure(Program& program, const std::vector<Tensor>& inputs, int repeat, bool profile,
                    const ProgressSink& progress) {
  Measurement measurement{.report = program.setup()};
  RunReport& report = measurement.report;
  if (repeat != 1) {
    if (progress) progress("Warming up", 0, 0);
    const Stopwatch warm_up;
    program.run(inputs);
    report.warm_up_ms = warm_up.milliseconds();
  }
  // The warm-up says little of the runs that follow, since a driver may compile during it.
  int planned = repeat > 0 ? repeat : kFewestRuns;
  double spent = 0;
  Recorder recorder;
  for (int run = 0; run < planned; ++run) {
    if (progress) progress(profile ? "Profiling" : "Running", run, planned);
    measurement.outputs.clear();
    const Observer observer = profile ? recorder.observer_for_next_run() : Observer{};
    const Stopwatch stopwatch;
    measurement.outputs = program.run(inputs, observer);
    spent += report.runs_ms.emplace_back(stopwatch.milliseconds());
    if (repeat <= 0)
      planned = static_cast<int>(
          std::clamp<double>(kBudgetMilliseconds * (run + 1) / spent, kFewestRuns, kMostRuns));
  }
  report.median_ms = quantile(report.runs_ms, 0.5);
  if (profile) recorder.add_to(report, program.artifact());
  return measurement;
}

}  // namespace spanlight
