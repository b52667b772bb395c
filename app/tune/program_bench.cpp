#include "app/tune/program_bench.h"

#include <algorithm>
#include <set>

#include "app/accuracy/output_error.h"
#include "app/program/load.h"
#include "app/program/memory.h"
#include "app/session/calibration.h"
#include "app/tune/turns.h"
#include "core/support/text.h"

namespace spanlight::tuning {
namespace {

ProgramOptions without_progress(ProgramOptions options) {
  options.progress = {};
  return options;
}

/// The weights of other precisions are then worth less than their room.
bool is_memory_short(const Graph& graph) {
  int64_t packed_bytes = 0;
  for (const Node* node : graph.all_nodes()) {
    if (is_computed_constant(*node)) packed_bytes += node->type().bytes();
  }
  return available_memory().value_or(INT64_MAX) < std::max(3 * packed_bytes, total_memory().value_or(0) / 8);
}

Deviation deviation_of(const OutputError& error) { return {error.error(), error.top1_agreement()}; }

}  // namespace

ProgramBench::ProgramBench(Session& session, const TuneRequest& request, const Stopwatch& clock,
                           std::function<void()> between_runs, std::vector<std::string>& notes)
    : session_(session),
      clock_(clock),
      between_runs_(std::move(between_runs)),
      options_(without_progress(session.program_options(request.threads))),
      layers_(*session.final_graph(request.model), session.source().info.origins),
      samples_(session.samples().empty() ? Samples(session.inputs().values) : session.samples()),
      reference_(session.lowering_job(request.model), samples_, options_, notes) {}

std::vector<VirtualDevice> ProgramBench::devices(std::vector<std::string>& notes) {
  std::vector<VirtualDevice> devices;
  std::set<std::string> descriptions;
  for (const DeviceStatus& device : survey_devices()) {
    if (!device.available || !descriptions.insert(device.description).second) continue;
    if (device.description.starts_with("OpenCL on a CPU")) {
      notes.push_back(cat(device.name, " is not tried, since it runs on the same cores as cpu:0."));
    } else {
      devices.push_back(parse_device(device.name));
    }
  }
  return devices;
}

/// LibTorch is none of them: each of its calls copies its results.
std::vector<Backend> ProgramBench::backends() const {
  std::vector<Backend> backends{kNative};
  for (const PatternTable* table : this_machine().pattern_tables) backends.push_back(table->backend);
  return backends;
}

ValueRanges ProgramBench::calibrate(const Graph& graph, std::vector<NodeId> readers,
                                    const ModelOptions& rules) {
  const size_t count =
      std::min<size_t>(session_.samples().size(), rules.calibration_samples.value_or(SIZE_MAX));
  Calibration& known = calibrations_[{identity_of(graph), count}];
  std::ranges::sort(readers);
  if (!std::ranges::includes(known.readers, readers)) {
    std::vector<NodeId> all;
    std::ranges::set_union(known.readers, readers, std::back_inserter(all));
    const Samples samples = count > 0 ? samples_.part(0, count) : Samples(session_.inputs().values);
    known = {all, measure_ranges(graph, all, origins(), samples, options_)};
  }
  return known.ranges;
}

std::shared_ptr<ProgramBench::Compiled> ProgramBench::lowered(const ModelOptions& rules) {
  between_runs_();
  if (latest_ && latest_->rules == rules) return latest_;
  for (const std::shared_ptr<Compiled>& compiled : timed_) {
    if (compiled->rules == rules) return compiled;
  }
  latest_.reset();
  const auto compiled = std::make_shared<Compiled>(rules);
  LoweringJob job = session_.lowering_job(rules);
  job.most_nodes_kept = 0;
  job.calibrate = [&](const Graph& graph, const std::vector<NodeId>& readers) {
    compiled->is_calibrated = true;
    return calibrate(graph, readers, rules);
  };
  compiled->graph = lower(job).stages.back().graph;
  return latest_ = compiled;
}

Program& ProgramBench::loaded(Compiled& compiled) {
  if (compiled.program) return *compiled.program;
  const Graph& graph = *compiled.graph;
  Constants known =
      is_memory_short(graph) ? packed_.keep_only_for(graph) : PackedWeights(packed_).keep_only_for(graph);
  compiled.program = load_program(compiled.graph, origins(), options_, std::move(known));
  packed_.add(graph, compiled.program->artifact().constants.known);
  return *compiled.program;
}

Outline ProgramBench::outline(const ModelOptions& rules) {
  const std::shared_ptr<Compiled> compiled = lowered(rules);
  return {identity_of(*compiled->graph), layers_.forms_in(*compiled->graph), compiled->is_calibrated};
}

Deviations ProgramBench::deviations(const ModelOptions& rules, size_t count, size_t first_held_out) {
  const std::shared_ptr<Compiled> compiled = lowered(rules);
  Program& program = loaded(*compiled);
  OutputError all;
  OutputError held_out;
  for (size_t sample = 0; sample < count; ++sample) {
    between_runs_();
    const std::vector<Tensor> inputs = samples_[sample];
    const std::vector<Tensor> expected = reference_.of(sample, inputs);
    const std::vector<Tensor> outputs = program.run(inputs);
    program.pool().rest();
    all.add(outputs, expected);
    if (sample >= first_held_out) held_out.add(outputs, expected);
  }
  return {deviation_of(all), count > first_held_out ? std::optional(deviation_of(held_out)) : std::nullopt};
}

std::vector<Timing> ProgramBench::time_in_turn(std::span<const ModelOptions> rules, double seconds,
                                               int turns) {
  const std::vector<Tensor>& inputs = session_.inputs().values;
  std::vector<std::shared_ptr<Compiled>> all;
  // Lowering another would drop the latest, which is most likely the last of these.
  if (latest_) timed_.push_back(latest_);
  for (const ModelOptions& one : rules) all.push_back(lowered(one));
  timed_ = all;
  latest_.reset();
  std::vector<Program*> programs;
  for (const std::shared_ptr<Compiled>& compiled : all) {
    const bool is_new = !compiled->program;
    programs.push_back(&loaded(*compiled));
    if (is_new) programs.back()->run(inputs);
  }
  return time_programs(programs, inputs, layers_, {seconds, turns, between_runs_});
}

}  // namespace spanlight::tuning
