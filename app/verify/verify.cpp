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

/// Those that depend on random numbers aside.
bool have_same_outputs(const Graph& graph, const KernelFindings& first, const KernelFindings& second) {
  const Lineages lineages = trace_lineages(graph, [](Value) { return false; });
  for (size_t index = 0; index < first.outputs.size(); ++index) {
    if (lineages.at(graph.outputs()[index].node).random) continue;
    if (diverges(compare(first.outputs[index].tensor, {second.outputs[index].tensor}, {}))) return false;
  }
  return true;
}

/// The first step function at which a run of LibTorch that was left alone parts from ours.
struct TippedStep {
  const Node* node = nullptr;
  int64_t mismatches = 0;
  int64_t elements = 0;
  /// Whether so few elements can lie on a step by chance.
  bool is_chance = false;
};

struct WholeRuns {
  /// Each output against LibTorch's.
  std::vector<Comparison> outputs;
  std::optional<TippedStep> tipped;
  std::optional<PrecisionCost> highest_cost;
};

std::optional<TippedStep> tipped_step(const SteppedResult& ours, const ReferenceValue& theirs,
                                      const Lineages& lineages) {
  // Two elements that change places count as two.
  constexpr double kOneTie = 2;
  const Allowance allowance = Allowance::for_model(lineages.at(ours.node->id).rounding);
  const int64_t mismatches = compare(ours.tensor, theirs, allowance).mismatches;
  if (mismatches == 0) return std::nullopt;
  const int64_t elements = ours.tensor.type.elements();
  const double most =
      std::max(kOneTie, std::max(kMostTies, allowance.tolerance) * static_cast<double>(elements));
  return TippedStep{ours.node, mismatches, elements, static_cast<double>(mismatches) <= most};
}

WholeRuns compare_whole_runs(const VerifyJob& job, const KernelFindings& findings, const Lineages& lineages,
                             bool in_float64_too) {
  if (job.progress) job.progress("Comparing the outputs with LibTorch's", 0, 0);
  WholeRuns runs;
  ReferenceOptions options{.in_float64_too = in_float64_too};
  for (const auto& [name, result] : findings.stepped) options.watched.insert(name);
  options.watcher = [&](const WatchedValue& watched) {
    if (!runs.tipped && !watched.is_in_loop)
      runs.tipped = tipped_step(findings.stepped.at(watched.name), {watched.value.tensor}, lineages);
    return std::nullopt;
  };
  const std::vector<ReferenceValue> expected = job.start_reference(std::move(options))->outputs();
  for (size_t index = 0; index < findings.outputs.size(); ++index) {
    const ComputedOutput& ours = findings.outputs[index];
    const Lineage& lineage = lineages.at(job.program.graph().outputs()[index].node);
    Comparison& comparison = runs.outputs.emplace_back(findings.report.outputs[index]);
    if (lineage.random) continue;
    const Allowance allowance = Allowance::for_model(lineage.rounding, ours.summed_size);
    comparison = with_identity(compare(ours.tensor, expected.at(index), allowance), comparison);
    add_counts(comparison, NonFinite(ours.tensor), NonFinite(expected[index].tensor), ours.masking);
    if (!lineage.has_other_precision) continue;
    comparison.verdict = Verdict::NotComparable;
    comparison.mismatches = 0;
    comparison.detail = kOtherPrecisionText;
    if (const std::optional<double> distance = relative_distance(ours.tensor, expected[index].tensor)) {
      comparison.detail += cat(" It lies ", percent_text(*distance), " from PyTorch's.");
      keep_higher(runs.highest_cost, {index, *distance});
    }
  }
  return runs;
}

/// For an output that differs although every kernel matches.
void explain_by_ties(Comparison& output, const Lineage& lineage, const KernelFindings& findings,
                     const std::optional<TippedStep>& tipped, const Origins& origins) {
  const auto excuse = [&](const char* reason) {
    output.verdict = Verdict::NotComparable;
    output.detail = reason + output.detail;
  };
  if (findings.has_other_order) return excuse("It depends on the order of equal keys. ");
  if (!lineage.step_function) return;
  if (tipped && !tipped->is_chance) {
    output.detail = cat("Rounding tips ", tipped->mismatches, " of ", tipped->elements, " elements in ",
                        origins.name(tipped->node->home()), ", too many for chance. ", output.detail);
  } else if (tipped || findings.lacks_stepped) {
    excuse("It depends on ties that rounding may tip. ");
  }
}

/// Kernels that each match may still add up to a wrong output, where one's rounding is another's whole input.
/// That is a fault of ours if LibTorch's output is steady, unless it starts with a few tipped ties.
void judge_outputs(const VerifyJob& job, KernelFindings& findings) {
  const Graph& graph = job.program.graph();
  const Lineages lineages = trace_lineages(graph, [](Value) { return false; });
  const bool has_faulty_kernel = findings.report.first_divergence.has_value();
  WholeRuns runs = compare_whole_runs(job, findings, lineages, false);
  if (!has_faulty_kernel && std::ranges::any_of(runs.outputs, diverges))
    runs = compare_whole_runs(job, findings, lineages, true);
  findings.costs.output = runs.highest_cost;
  for (size_t index = 0; index < runs.outputs.size(); ++index) {
    Comparison& output = findings.report.outputs[index];
    if (diverges(output)) continue;
    output = std::move(runs.outputs[index]);
    const Lineage& lineage = lineages.at(graph.outputs()[index].node);
    if (lineage.random) {
      output.verdict = Verdict::NotComparable;
      output.detail = randomness_text(*lineage.random, job.info.origins);
    } else if (diverges(output) && !has_faulty_kernel) {
      explain_by_ties(output, lineage, findings, runs.tipped, job.info.origins);
    }
  }
}

}  // namespace

VerifyReport verify_run(const VerifyJob& job) {
  KernelFindings findings = check_kernels(job, false);
  if (has_divergence(findings.report)) {
    KernelFindings again = check_kernels(job, true);
    // A fault that comes and goes, as a race does, must not be excused by a run without it.
    if (have_same_outputs(job.program.graph(), findings, again)) findings = std::move(again);
  }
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
  report.summary = summarise(report, findings.reference_failure, findings.costs, job.info.origins);
  return report;
}

}  // namespace spanlight
