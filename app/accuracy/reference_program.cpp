#include "app/accuracy/reference_program.h"

#include <algorithm>
#include <unordered_map>

#include "app/accuracy/plain_values.h"
#include "app/backends/backends.h"
#include "app/program/load.h"
#include "app/session/calibration.h"
#include "core/lower/pipeline.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

std::string label_of(Value root) { return cat(root.node, '.', root.index); }

/// Passes hand a value's source name on to whatever replaces it, so each gets its root's label as that name.
std::shared_ptr<const Graph> labelled(const Graph& graph) {
  const auto copy = std::make_shared<Graph>();
  for (const NodePtr& original : graph.nodes()) {
    const auto node = std::make_shared<Node>(*original);
    node->device = {};
    for (uint32_t index = 0; index < node->results.size(); ++index)
      node->results[index].equals = label_of(root_of(graph, node->value(index)));
    for (auto& region : node->regions) region = labelled(*region);
    copy->add(node);
  }
  copy->set_outputs(graph.outputs());
  return copy;
}

using Candidates = std::unordered_map<std::string, std::vector<HeldValue>>;

void add_candidates(const Graph& graph, Candidates& candidates) {
  for (const NodePtr& node : graph.nodes()) {
    for (const auto& region : node->regions) add_candidates(*region, candidates);
    for (uint32_t index = 0; index < node->results.size(); ++index) {
      const Result& result = node->results[index];
      const std::optional<CodeGrid> grid = grid_of(graph, node->value(index));
      const bool holds_numbers = is_native(result.type.dtype) && (is_float(result.type.dtype) || grid);
      if (holds_numbers && result.type.layout.panel == 0)
        candidates[result.equals].push_back({node->value(index), result.type, grid, node->home()});
    }
  }
}

std::vector<std::optional<HeldValue>> find_wanted(const Graph& graph, std::span<const WantedValue> wanted) {
  Candidates candidates;
  add_candidates(graph, candidates);
  std::vector<std::optional<HeldValue>> held;
  for (const WantedValue& one : wanted) {
    const std::vector<HeldValue>& forms = candidates[label_of(one.root)];
    auto form = std::ranges::find(forms, one.dtype, [](const HeldValue& value) { return value.type.dtype; });
    if (form == forms.end()) form = forms.begin();
    held.push_back(form == forms.end() ? std::nullopt : std::optional(*form));
  }
  return held;
}

/// The graph with its layouts, before any fusion. The passes that made it plain do not run again.
std::shared_ptr<const Graph> laid_out(const ReferenceJob& job) {
  ModelOptions options{.precisions = job.options.precisions,
                       .optimization = job.options.optimization,
                       .disabled_passes = job.options.disabled_passes};
  for (const char* pass :
       {"simplify", "recognise", "fold_batch_norm", "deduplicate", "fuse", "chain_kernels"})
    options.disabled_passes.emplace_back(pass);
  const Calibrator calibrate = [&](const Graph& graph, const std::vector<NodeId>& readers) {
    return measure_ranges(graph, readers, job.origins,
                          job.samples.first(job.options.calibration_samples.value_or(SIZE_MAX)),
                          job.program_options);
  };
  const Lowering lowering = lower({labelled(job.plain), job.origins, options, this_machine(), {}, calibrate});
  return std::ranges::find(lowering.stages, "choose_layouts", &Stage::name)->graph;
}

std::shared_ptr<const Graph> with_outputs(const Graph& graph, std::vector<Value> outputs) {
  const auto copy = std::make_shared<Graph>(graph);
  copy->set_outputs(std::move(outputs));
  return copy;
}

/// No kernel hides an output. So the held values are outputs while the kernels are formed, and no longer when
/// memory is planned.
std::shared_ptr<const Graph> fused(const Graph& graph, const std::vector<std::optional<HeldValue>>& held,
                                   const Origins& origins) {
  std::vector<Value> outputs = graph.outputs();
  for (const std::optional<HeldValue>& one : held) {
    if (one && graph.contains(one->value.node)) outputs.push_back(one->value);
  }
  std::shared_ptr<const Graph> grouped = with_outputs(graph, std::move(outputs));
  for (const char* pass : {"fuse", "chain_kernels"})
    grouped = run_pass(pass, {grouped, origins, {}, this_machine()}).graph;
  return with_outputs(*grouped, graph.outputs());
}

}  // namespace

ReferenceProgram load_reference(const ReferenceJob& job) {
  const std::shared_ptr<const Graph> graph = laid_out(job);
  std::vector<std::optional<HeldValue>> held = find_wanted(*graph, job.wanted);
  std::unique_ptr<Program> program =
      load_program(fused(*graph, held, job.origins), job.origins, job.program_options);
  return {std::move(program), std::move(held)};
}

}  // namespace spanlight
