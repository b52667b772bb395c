#include "app/scaling/estimator.h"

#include <algorithm>

#include "app/backends/backends.h"
#include "app/backends/torch_module.h"
#include "app/session/inputs.h"
#include "core/analysis/floors.h"
#include "core/lower/pipeline.h"
#include "core/runtime/default_threads.h"
#include "core/runtime/step_profile.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

/// int8 costs the same whatever the ranges are.
ValueRanges assumed_ranges(const Graph& /*graph*/, const std::vector<NodeId>& readers) {
  ValueRanges ranges;
  for (const NodeId reader : readers) ranges[reader] = {-1, 1};
  return ranges;
}

bool is_on_this_machine(const std::string& device) {
  const VirtualDevice parsed = parse_device(device);
  const auto is_it = [&](const DeviceStatus& status) { return status.name == device && status.available; };
  return parsed.is_host() || std::ranges::any_of(survey_devices(parsed.kind.value()), is_it);
}

}  // namespace

const Conversion& Estimator::converted(const ModelOptions& options) {
  const std::vector<TensorType> types = input_types(*model_, options);
  if (conversion_ && types == input_types_) return *conversion_;
  std::vector<Tensor> inputs;
  // TorchScript that cannot be converted is run to find the types of its outputs.
  if (model_->whole_model_call) inputs = choose_inputs(*model_, options).values;
  while (inputs.size() < types.size()) inputs.push_back({types[inputs.size()]});
  const auto libtorch = []() -> ForeignRuntime& { return *torch_module().runtime; };
  conversion_ = convert(*model_, {std::move(inputs), options.treat_as_eval, libtorch});
  input_types_ = types;
  return *conversion_;
}

std::shared_ptr<const Graph> Estimator::final_graph(const ModelOptions& options) {
  if (graph_ && options == lowered_for_) return graph_;
  const Conversion& conversion = converted(options);
  const LoweringJob job{.graph = std::make_shared<Graph>(conversion.graph),
                        .origins = model_->info.origins,
                        .options = options,
                        .machine = this_machine(),
                        .source_calls = conversion.source_calls,
                        .calibrate = assumed_ranges,
                        .most_nodes_kept = 0};
  graph_ = lower(job).stages.back().graph;
  lowered_for_ = options;
  return graph_;
}

RunReport Estimator::untimed_profile(const std::shared_ptr<const Graph>& graph) const {
  const Artifact unscheduled{graph};
  RunReport profile{.memory = memory_use(*graph, model_->info.origins).total};
  bool has_control_flow = false;
  bool has_unknown_ops = false;
  for_each_step(*graph, [&](const Graph& owner, const PlanStep& step) {
    has_control_flow |= !step.node->regions.empty();
    if (step.group == nullptr) return;
    has_unknown_ops |=
        profile.kernels.emplace_back(describe_kernel(owner, step, unscheduled)).work.kind == "fallback";
  });
  if (has_control_flow) profile.notes.emplace_back("Each branch, and the body of each loop, counts once.");
  if (has_unknown_ops)
    profile.notes.emplace_back("An op that only LibTorch has counts its bytes, and no FLOPs.");
  return profile;
}

DevicePeaks Estimator::peaks_of(const std::string& device, std::vector<std::string>& notes) {
  DevicePeaks peaks{.method = "Typed."};
  if (!request_->flops_per_second || !request_->bytes_per_second) {
    if (!is_present_.contains(device)) is_present_[device] = is_on_this_machine(device);
    const std::string measured = is_present_[device] ? device : to_string(VirtualDevice::host());
    if (measured != device)
      notes.emplace_back("A device that this machine lacks has the CPU's peaks, unless both are typed.");
    RunReport probe{.threads = request_->threads > 0 ? request_->threads : default_threads(),
                    .kernels = {{.device = measured}}};
    peaks_->add_floors(probe, *progress_);
    const DevicePeaks* found = find_peaks(probe, measured);
    require(found != nullptr, join(probe.notes, " "));
    peaks = *found;
  }
  peaks.device = device;
  if (request_->flops_per_second) {
    peaks.flops_per_second = *request_->flops_per_second;
    peaks.flops_by_precision.clear();
  }
  if (request_->bytes_per_second) {
    peaks.bytes_per_second = *request_->bytes_per_second;
    peaks.cache_rates.clear();
  }
  return peaks;
}

void Estimator::add_times(RunReport& profile) {
  const int64_t between_runs = bytes_between_runs(profile);
  for (KernelProfile& kernel : profile.kernels) {
    if (find_peaks(profile, kernel.device) == nullptr)
      profile.peaks.push_back(peaks_of(kernel.device, profile.notes));
    const Floor floor = floor_of(kernel, *find_peaks(profile, kernel.device), between_runs);
    kernel.median_ms = kernel.floor_ms = floor.milliseconds();
    kernel.bound = floor.bound();
    profile.median_ms += kernel.floor_ms;
  }
}

}  // namespace spanlight
