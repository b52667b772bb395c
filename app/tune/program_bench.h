// Measures a session's model under any rules, by compiling and running it.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "app/tune/layers.h"
#include "app/tune/reference_outputs.h"
#include "core/support/stopwatch.h"

namespace spanlight::tuning {

/// Its programs are those that the session would make of the same rules. It only keeps more between them: the
/// packed weights of all, and the ranges that calibration found.
class ProgramBench final : public Bench {
 public:
  /// The session must have opened the request's model, and is not to be asked for anything else meanwhile.
  /// `between_runs` may throw. `notes` gets what the reference still holds narrow.
  ProgramBench(Session& session, const TuneRequest& request, const Stopwatch& clock,
               std::function<void()> between_runs, std::vector<std::string>& notes);

  const Origins& origins() const override { return session_.source().info.origins; }
  const std::vector<Layer>& layers() const override { return layers_.all(); }
  size_t samples() const override { return samples_.size(); }
  std::vector<VirtualDevice> devices(std::vector<std::string>& notes) override;
  std::vector<Backend> backends() const override;
  double seconds() const override { return clock_.milliseconds() / 1000; }

  Outline outline(const ModelOptions& rules) override;
  Deviations deviations(const ModelOptions& rules, size_t count, size_t first_held_out) override;
  std::vector<Timing> time_in_turn(std::span<const ModelOptions> rules, double seconds, int turns) override;

 private:
  struct Compiled {
    ModelOptions rules;
    std::shared_ptr<const Graph> graph;
    bool is_calibrated = false;
    /// Null until it is to run.
    std::unique_ptr<Program> program;
  };

  struct Calibration {
    /// Sorted.
    std::vector<NodeId> readers;
    ValueRanges ranges;
  };

  std::shared_ptr<Compiled> lowered(const ModelOptions& rules);
  Program& loaded(Compiled& compiled);
  ValueRanges calibrate(const Graph& graph, std::vector<NodeId> readers, const ModelOptions& rules);

  Session& session_;
  const Stopwatch& clock_;
  std::function<void()> between_runs_;
  ProgramOptions options_;
  Layers layers_;
  Samples samples_;
  ReferenceOutputs reference_;
  PackedWeights packed_;
  /// By the identity of the graph, and the number of samples.
  std::map<std::pair<size_t, size_t>, Calibration> calibrations_;
  /// The one that was asked for last, and those that were timed last, among which the leader is.
  std::shared_ptr<Compiled> latest_;
  std::vector<std::shared_ptr<Compiled>> timed_;
};

}  // namespace spanlight::tuning
