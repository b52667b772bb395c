#include "app/verify/verify.h"

#include <algorithm>

#include "app/verify/kernel_check.h"
#include "app/verify/lineage.h"
#include "app/verify/summary.h"

namespace spanlight {
namespace {

bool diverges(const Comparison& one) { return one.verdict == Verdict::Diverges; }

bool has_divergence(const VerifyReport& report) {
  return report.first_divergence || std::ranges::any_of(report.outputs, diverges);
}

/// Each output against that of a run of LibTorch that was left alone.
std::vector<Comparison> compare_whole_runs(const VerifyJob& job, const KernelFindings& findings,
                                           const Lineages& lineages, bool in_float64_too) {
  if (job.progress) job.progress("Comparing the outputs with LibTorch's", 0, 0);
  const std::vector<ReferenceValue> expected =
      job.start_reference({.in_float64_too = in_float64_too})->outputs();
  std::vector<Comparison> comparisons;
  for (size_t index = 0; index < findings.outputs.size(); ++index) {
    const Tensor& ours = findings.outputs[index];
    const Lineage& lineage = lineages.at(job.runnable.graph().outputs()[index].node);
    Comparison& comparison = comparisons.emplace_back(findings.report.outputs[index]);
    if (lineage.random) continue;
    comparison =
        with_identity(compare(ours, expected.at(index), Allowance::for_model(lineage.rounding)), comparison);
    add_counts(comparison, NonFinite(ours), NonFinite(expected[index].tensor),
               findings.output_maskings[index]);
  }
  return comparisons;
}

/// Kernels that each match may still add up to a wrong output, where one's rounding is another's whole input.
/// That is a fault of ours if LibTorch's output is steady, unless the model has a step that rounding may tip.
void judge_outputs(const VerifyJob& job, KernelFindings& findings) {
  const Graph& graph = job.runnable.graph();
  const Lineages lineages = trace_lineages(graph, [](Value) { return false; });
  const bool has_faulty_kernel = findings.report.first_divergence.has_value();
  std::vector<Comparison> whole = compare_whole_runs(job, findings, lineages, false);
  if (!has_faulty_kernel && std::ranges::any_of(whole, diverges))
    whole = compare_whole_runs(job, findings, lineages, true);
  for (size_t index = 0; index < whole.size(); ++index) {
    Comparison& output = findings.report.outputs[index];
    if (diverges(output)) continue;
    output = std::move(whole[index]);
    const Lineage& lineage = lineages.at(graph.outputs()[index].node);
    if (lineage.random) {
      output.verdict = Verdict::NotComparable;
      output.detail = randomness_text(*lineage.random, job.info.origins);
    } else if (diverges(output) && !has_faulty_kernel &&
               (lineage.step_function || findings.has_other_order)) {
      output.verdict = Verdict::NotComparable;
      output.detail = cat(findings.has_other_order ? "It depends on the order of equal keys. "
                                                   : "It depends on ties that rounding may tip. ",
                          output.detail);
    }
  }
}

}  // namespace

VerifyReport verify_run(const VerifyJob& job) {
  KernelFindings findings = check_kernels(job, false);
  if (has_divergence(findings.report)) findings = check_kernels(job, true);
  if (findings.is_complete) {
    try {
      judge_outputs(job, findings);
    } catch (const Error& error) {
      findings.reference_failure = error.what();
    }
  }
  VerifyReport report = std::move(findings.report);
  report.passed = findings.reference_failure.empty() && !has_divergence(report);
  report.made_up_inputs = job.made_up_inputs;
  report.summary = summarise(report, findings.reference_failure, job.info.origins);
  return report;
}

}  // namespace spanlight
