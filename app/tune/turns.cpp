// On a busy machine every long run is interrupted somewhere, but each of its kernels mostly runs in peace. So
// the quiet time of a program on the host is the sum of each step's lower quartile, and that of the time
// between the steps. Timing a GPU's kernels slows its run, so there it is the lower quartile of plain runs.
#include "app/tune/turns.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/runtime/steadiness.h"
#include "core/support/stopwatch.h"

namespace spanlight::tuning {
namespace {

constexpr int kMostTurns = 12;
constexpr int kMostRunsInTurn = 100;
/// A shorter run may owe its speed to the caches, which another program's turn has emptied.
constexpr double kLongestCachedRunMs = 15;

double lower_quartile(std::span<const double> times) {
  std::vector<double> sorted(times.begin(), times.end());
  std::ranges::sort(sorted);
  return sorted.empty() ? 0 : sorted[sorted.size() / 4];
}

bool is_on_host(const Graph& graph) {
  return std::ranges::all_of(graph.all_nodes(), [](const Node* node) {
    return !node->device.is_constrained() || node->device.is_host();
  });
}

class TurnTimer {
 public:
  TurnTimer(Program& program, const std::vector<Tensor>& inputs)
      : program_(&program), inputs_(&inputs), is_on_host_(is_on_host(program.graph())) {}

  void take_turn(double milliseconds) {
    const Stopwatch turn;
    if (!is_on_host_) {
      run_by_step();
    } else if (!runs_ms_.empty() && std::ranges::min(runs_ms_) < kLongestCachedRunMs) {
      program_->run(*inputs_);
    }
    for (int run = 0; run == 0 || (run < kMostRunsInTurn && turn.milliseconds() < milliseconds); ++run)
      runs_ms_.push_back(is_on_host_ ? run_by_step() : run_whole());
    program_->pool().rest();
  }

  Timing finish(const Layers& layers, double lost_fraction) const {
    const size_t half = runs_ms_.size() / 2;
    Timing timing{.median_ms = quantile(runs_ms_, 0.5),
                  .quiet_ms = quiet_ms(0, runs_ms_.size()),
                  .doubt_ms = half > 0 ? std::abs(quiet_ms(0, half) - quiet_ms(half, half)) : 0,
                  .disturbances = find_disturbances(lost_fraction, runs_ms_, {})};
    share_among(layers, timing);
    return timing;
  }

 private:
  struct TimedStep {
    const Graph* graph;
    const PlanStep* step;
    /// By run. A step in a loop adds up its rounds.
    std::vector<double> times_ms;
  };

  double run_whole() {
    program_->restore_state();
    const Stopwatch stopwatch;
    program_->run(*inputs_);
    return stopwatch.milliseconds();
  }

  double run_by_step() {
    const size_t run = between_ms_.size();
    for (TimedStep& timed : steps_) timed.times_ms.push_back(0);
    double in_steps = 0;
    const Observer note = [&](const Graph& graph, const PlanStep& step, std::span<const Tensor>,
                              double time) {
      const auto [entry, is_new] = numbers_.try_emplace(&step, steps_.size());
      if (is_new) steps_.push_back({&graph, &step, std::vector<double>(run + 1)});
      steps_[entry->second].times_ms[run] += time;
      in_steps += time;
    };
    program_->restore_state();
    const Stopwatch stopwatch;
    program_->run(*inputs_, note, Watching::Times);
    const double whole = stopwatch.milliseconds();
    between_ms_.push_back(whole - in_steps);
    return whole;
  }

  double quiet_ms(size_t first, size_t count) const {
    if (!is_on_host_) return lower_quartile(std::span(runs_ms_).subspan(first, count));
    double sum = lower_quartile(std::span(between_ms_).subspan(first, count));
    for (const TimedStep& timed : steps_)
      sum += lower_quartile(std::span(timed.times_ms).subspan(first, count));
    return sum;
  }

  /// A step without a product goes to the next layer, as a conversion or a copy of its operand should. The
  /// last steps go to the last layer.
  void share_among(const Layers& layers, Timing& timing) const {
    timing.layers_ms.resize(layers.all().size());
    std::vector<double> copies_ms;
    std::optional<size_t> last;
    double waiting = 0;
    for (const auto& [graph, step, times_ms] : steps_) {
      waiting += lower_quartile(times_ms);
      if (step->group == nullptr) {
        copies_ms.push_back(lower_quartile(times_ms));
        continue;
      }
      const std::vector<Layers::Part> parts = layers.parts_of(*graph, *step->group);
      if (parts.empty()) continue;
      for (const auto& [layer, fraction] : parts) timing.layers_ms[layer] += waiting * fraction;
      last = parts.back().layer;
      waiting = 0;
    }
    if (last) timing.layers_ms[*last] += waiting;
    timing.copy_ms = quantile(copies_ms, 0.5);
  }

  Program* program_;
  const std::vector<Tensor>* inputs_;
  bool is_on_host_;
  std::vector<double> runs_ms_;
  std::vector<double> between_ms_;
  /// In the order that they first ran.
  std::vector<TimedStep> steps_;
  std::unordered_map<const PlanStep*, size_t> numbers_;
};

}  // namespace

std::vector<Timing> time_programs(std::span<Program* const> programs, const std::vector<Tensor>& inputs,
                                  const Layers& layers, const Turns& turns) {
  std::vector<TurnTimer> timers;
  for (Program* program : programs) timers.emplace_back(*program, inputs);
  const double allowed_ms = 1000 * turns.seconds;
  const double turn_ms = allowed_ms / kMostTurns / static_cast<double>(timers.size());
  const LoadWatch load;
  const Stopwatch stopwatch;
  for (int turn = 0; turn < turns.fewest || (turn < kMostTurns && stopwatch.milliseconds() < allowed_ms);
       ++turn) {
    for (TurnTimer& timer : timers) {
      turns.between();
      timer.take_turn(turn_ms);
    }
  }
  const double lost = load.lost_fraction(programs.front()->pool().size());
  std::vector<Timing> timings;
  for (const TurnTimer& timer : timers) timings.push_back(timer.finish(layers, lost));
  return timings;
}

}  // namespace spanlight::tuning
