#include "core/runtime/measure.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "core/runtime/steadiness.h"
#include "core/runtime/step_profile.h"
#include "core/support/stopwatch.h"

namespace spanlight {
namespace {

constexpr int kFewestRuns = 5;
/// More would only lengthen the report of a tiny model.
constexpr double kMostRunsPerSecond = 1000;
/// Each of two programs has up to so many turns.
constexpr int kTurns = 10;
/// A shorter run may owe its speed to the caches, which the other program's turn has emptied.
constexpr double kLongestCachedRunMs = 50;
/// Which run is typical is known only at the end, so some are recorded, evenly spaced, and one is chosen.
constexpr size_t kMostTimelines = 16;
constexpr size_t kMostEvents = 200'000;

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
  Observer observer_for_next_run(ThreadPool& pool) {
    const int run = runs_++;
    for (Timed& timed : steps_) timed.samples.push_back(0);
    if (run % stride_ == 0 && timelines_.size() == kMostTimelines) halve_timelines();
    Timeline* timeline = run % stride_ == 0 ? &timelines_.emplace_back() : nullptr;
    if (timeline) timeline->events.reserve(std::min(steps_.size(), kMostEvents));
    next_ = 0;
    pool.take_most_tasks();
    return [this, &pool, run, timeline, clock = Stopwatch()](const Graph& graph, const PlanStep& step,
                                                             std::span<const Tensor>, double milliseconds) {
      const uint32_t index = index_of(graph, step);
      steps_[index].samples[run] += milliseconds;
      ++steps_[index].turns;
      steps_[index].tasks = pool.take_most_tasks();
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
    for (const auto& [graph, step, samples, turns, tasks] : steps_) {
      const auto add = [&](auto& profiles, auto profile) {
        profile.median_ms = quantile(samples, 0.5);
        profile.p90_ms = quantile(samples, 0.9);
        listed_at.push_back(profiles.size());
        profiles.push_back(std::move(profile));
      };
      if (step->group) {
        add(report.kernels, describe_kernel(*graph, *step, artifact));
        report.kernels.back().spread_ms = spread(samples);
        report.kernels.back().rounds = static_cast<double>(turns) / runs_;
        const bool uses_pool = step->node->device.is_host() && step->node->backend == kNative;
        report.kernels.back().tasks = uses_pool ? std::max<int64_t>(tasks, 1) : 0;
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

  /// The median time of one round of each kernel, by the code that it runs.
  std::vector<std::vector<double>> equal_kernels(const Artifact& artifact) const {
    std::vector<std::vector<double>> times(artifact.kernels.size());
    for (const Timed& timed : steps_) {
      const auto number = artifact.kernel_numbers.find(timed.step->group);
      if (number == artifact.kernel_numbers.end() || timed.turns < runs_) continue;
      times[number->second].push_back(quantile(timed.samples, 0.5) * runs_ /
                                      static_cast<double>(timed.turns));
    }
    return times;
  }

 private:
  struct Timed {
    const Graph* graph;
    const PlanStep* step;
    std::vector<double> samples;
    int64_t turns = 0;
    int64_t tasks = 0;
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
    // A GPU's kernels are told of together, after the last of them.
    for (size_t index = timeline.events.size(); index-- > 1;) {
      TimelineEvent& earlier = timeline.events[index - 1];
      earlier.start_ms = std::min(earlier.start_ms, timeline.events[index].start_ms - earlier.length_ms);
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

/// The runs of one program.
class Timer {
 public:
  Timer(Program& program, const std::vector<Tensor>& inputs, const MeasureOptions& options)
      : program_(program), inputs_(inputs), options_(options), measurement_{program.setup()} {}

  void warm_up(const ProgressSink& progress) {
    if (options_.repeat == 1) return;
    if (progress) progress("Warming up", 0, 0);
    const Stopwatch stopwatch;
    program_.run(inputs_);
    measurement_.report.warm_up_ms = stopwatch.milliseconds();
  }

  int done() const { return static_cast<int>(measurement_.report.runs_ms.size()); }

  /// The warm-up says little of the runs that follow, since a driver may compile during it.
  int planned() const {
    if (options_.repeat > 0) return options_.repeat;
    if (done() == 0) return kFewestRuns;
    const double fitting = options_.seconds * 1000 * done() / spent_ms_;
    return std::max(static_cast<int>(std::min(fitting, options_.seconds * kMostRunsPerSecond)), kFewestRuns);
  }

  void run_once() {
    measurement_.outputs.clear();
    const Observer observer =
        options_.profile ? recorder_.observer_for_next_run(program_.pool()) : Observer{};
    program_.restore_state();
    const Stopwatch stopwatch;
    measurement_.outputs = program_.run(inputs_, observer, Watching::Times);
    spent_ms_ += measurement_.report.runs_ms.emplace_back(stopwatch.milliseconds());
  }

  /// Runs until it has had its part of `turn` + 1 turns, and leaves the cores to the other program.
  void take_turn(int turn) {
    const auto is_due = [&] { return int64_t{done()} * kTurns < int64_t{planned()} * (turn + 1); };
    if (!is_due()) return;
    const double usual_ms = done() > 0 ? spent_ms_ / done() : measurement_.report.warm_up_ms;
    measurement_.outputs.clear();
    if (options_.repeat != 1 && usual_ms < kLongestCachedRunMs) program_.run(inputs_);
    while (is_due()) run_once();
    program_.pool().rest();
  }

  Measurement finish(double lost_fraction) {
    RunReport& report = measurement_.report;
    report.median_ms = quantile(report.runs_ms, 0.5);
    if (options_.profile) recorder_.add_to(report, program_.artifact());
    report.disturbances =
        find_disturbances(lost_fraction, report.runs_ms, recorder_.equal_kernels(program_.artifact()));
    return std::move(measurement_);
  }

 private:
  Program& program_;
  const std::vector<Tensor>& inputs_;
  MeasureOptions options_;
  Measurement measurement_;
  Recorder recorder_;
  double spent_ms_ = 0;
};

}  // namespace

Measurement measure(Program& program, const std::vector<Tensor>& inputs, const MeasureOptions& options,
                    const ProgressSink& progress) {
  Timer timer(program, inputs, options);
  timer.warm_up(progress);
  const LoadWatch load;
  while (timer.done() < timer.planned()) {
    if (progress) progress(options.profile ? "Profiling" : "Running", timer.done(), timer.planned());
    timer.run_once();
  }
  return timer.finish(load.lost_fraction(program.pool().size()));
}

AlternatedMeasurement measure_in_turn(Program& baseline, Program& program, const std::vector<Tensor>& inputs,
                                      const MeasureOptions& options, const ProgressSink& progress) {
  Timer first(baseline, inputs, options);
  Timer second(program, inputs, options);
  first.warm_up(progress);
  second.warm_up(progress);
  const LoadWatch load;
  for (int turn = 0; turn < kTurns; ++turn) {
    if (progress) progress("Running both in turn", turn, kTurns);
    first.take_turn(turn);
    second.take_turn(turn);
  }
  const double lost = load.lost_fraction(std::max(baseline.pool().size(), program.pool().size()));
  return {first.finish(lost).report, second.finish(lost)};
}

}  // namespace spanlight
