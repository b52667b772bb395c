#include "app/verify/body_check.h"

#include <algorithm>
#include <cstring>

#include "app/backends/torch_module.h"
#include "app/verify/non_finite.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// Ties and rounding error take further evaluations, which most results do not need.
Comparison compare_with_graph(const Tensor& ours, const Graph& graph, const std::vector<Tensor>& inputs,
                              ReferenceValue expected, Allowance allowance) {
  const auto diverges = [](const Comparison& one) { return one.verdict == Verdict::Diverges; };
  Comparison comparison = compare(ours, expected, allowance);
  if (diverges(comparison)) {
    allowance.leeway = torch_module().run_graph(graph, inputs, Evaluation::Leeway);
    comparison = compare(ours, expected, allowance);
  }
  if (diverges(comparison)) {
    expected.in_float64 = torch_module().run_graph(graph, inputs, Evaluation::InFloat64);
    comparison = compare(ours, expected, allowance);
  }
  return comparison;
}

Tensor constant_of(const VerifyJob& job, const Node& constant) {
  if (is_computed_constant(constant)) return job.program.artifact().constants.known.at(constant.id);
  if (constant.weight) return constant.weight->load();
  return job.constant_value(constant);
}

}  // namespace

BodyCheck::BodyCheck(const VerifyJob& job, const Lineages& lineages)
    : lineages_(&lineages), tracker_(job.program.graph(), job.inputs, [&job](const Node& constant) {
        return constant_of(job, constant);
      }) {}

Comparison BodyCheck::judge(const Graph& owner, const PlanStep& step, const Tensor& result,
                            double summed_size) {
  const std::vector<Tensor> operands = tracker_.operands();
  for (size_t index = 0; index < operands.size(); ++index) {
    const Node& producer = owner.producer(step.operands[index]);
    if (!is_computed_constant(producer)) continue;
    if (const auto& fault = fault_in(producer, operands[index])) return *fault;
  }
  const Graph body = kernel_source(owner, step).body;
  Lineage lineage = trace_lineages(body, [](Value) { return false; }).at(body.outputs().front().node);
  const Tensor expected = torch_module().run_graph(body, operands, Evaluation::AsTyped);
  Comparison comparison = compare_with_graph(result, body, operands, {expected},
                                             Allowance::for_kernel(lineage.rounding, summed_size));
  const NonFinite ours(result);
  add_counts(comparison, ours, NonFinite(expected), {true, true});
  // The leeway has allowed for each tie of a quantize.
  if (lineage.step_function && !lineage.step_function->is("quantize")) excuse_ties(comparison, lineage);
  return comparison;
}

const std::optional<Comparison>& BodyCheck::fault_in(const Node& constant, const Tensor& value) {
  const auto [entry, is_new] = faults_.try_emplace(constant.id);
  if (!is_new || value.type.elements() == 0) return entry->second;
  Graph alone;
  alone.set_outputs({alone.add(std::make_shared<Node>(constant)).value()});
  const Tensor expected = torch_module().run_graph(alone, {}, Evaluation::AsTyped);
  if (std::memcmp(value.data.get(), expected.data.get(), expected.type.bytes()) == 0) return entry->second;
  const Lineage& lineage = lineages_->at(constant.id);
  Comparison comparison =
      compare_with_graph(value, alone, {}, {expected}, Allowance::for_kernel(lineage.rounding));
  if (lineage.step_function && !lineage.step_function->is("quantize")) excuse_ties(comparison, lineage);
  if (comparison.verdict != Verdict::Diverges) return entry->second;
  comparison.detail = cat("Its constant %", constant.id, " was computed wrongly. ", comparison.detail);
  return entry->second = std::move(comparison);
}

}  // namespace spanlight
