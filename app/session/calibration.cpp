#include "app/session/calibration.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "app/program/load.h"
#include "codegen/llvm/cpu_device.h"
#include "core/ir/view.h"
#include "core/lower/pipeline.h"

namespace spanlight {
namespace {

std::shared_ptr<const Graph> without_devices(const Graph& graph) {
  const auto copy = std::make_shared<Graph>();
  for (const NodePtr& original : graph.nodes()) {
    const auto node = std::make_shared<Node>(*original);
    node->device = {};
    for (auto& region : node->regions) region = without_devices(*region);
    copy->add(node);
  }
  copy->set_outputs(graph.outputs());
  return copy;
}

/// By the value in memory that they read first, the nodes among `readers` that do.
using Watched = std::unordered_map<Value, std::vector<NodeId>>;

void watch_operands(const Graph& graph, const std::unordered_set<NodeId>& readers, Watched& watched) {
  const auto kernels = graph.groups_by_node();
  for (const NodePtr& node : graph.nodes()) {
    for (const auto& region : node->regions) watch_operands(*region, readers, watched);
    if (!readers.contains(node->id)) continue;
    Value held = node->inputs[0];
    while (!kernels.contains(held.node) && is_view(graph, graph.producer(held)))
      held = graph.producer(held).inputs[0];
    watched[held].push_back(node->id);
  }
}

ValueRange range_of(const Tensor& tensor) {
  const Tensor floats = tensor.type.dtype == DType::Float32 ? tensor : tensor.converted(DType::Float32);
  float low = 0;
  float high = 0;
  for (const float element : floats.elements<float>()) {
    if (element < low && std::isfinite(element)) low = element;
    if (element > high && std::isfinite(element)) high = element;
  }
  return {low, high};
}

}  // namespace

ValueRanges measure_ranges(const Graph& graph, const std::vector<NodeId>& readers, const Origins& origins,
                           const Samples& samples, const ProgramOptions& options) {
  // Without these passes each reader keeps its id, and its operand is in memory.
  const ModelOptions plainly{.optimization = 1,
                             .disabled_passes = {"simplify", "deduplicate", "use_integers", "chain_kernels"}};
  const auto final_graph =
      lower({without_devices(graph), origins, plainly, {host_target()}}).stages.back().graph;
  Watched watched;
  watch_operands(*final_graph, {readers.begin(), readers.end()}, watched);

  ValueRanges ranges;
  const auto note = [&](Value value, const Tensor& tensor) {
    const auto found = watched.find(value);
    if (found == watched.end()) return;
    const ValueRange seen = range_of(tensor);
    for (const NodeId reader : found->second) {
      ValueRange& range = ranges[reader];
      range = {std::min(range.low, seen.low), std::max(range.high, seen.high)};
    }
  };
  ProgramOptions quietly = options;
  quietly.progress = {};
  if (options.progress) options.progress("Calibrating", 0, std::ssize(samples));
  const auto program = load_program(final_graph, origins, quietly);
  for (size_t done = 0; done < samples.size(); ++done) {
    if (options.progress) options.progress("Calibrating", static_cast<int64_t>(done), std::ssize(samples));
    const std::vector<Tensor> inputs = samples[done];
    for (size_t index = 0; index < inputs.size(); ++index)
      note({final_graph->inputs()[index]}, inputs[index]);
    program->run(inputs, [&](const Graph&, const PlanStep& step, std::span<const Tensor> results, double) {
      for (uint32_t index = 0; index < results.size(); ++index) note(step.node->value(index), results[index]);
    });
  }
  return ranges;
}

}  // namespace spanlight
