#include "app/verify/summary.h"

#include <algorithm>
#include <cmath>

#include "core/support/text.h"

namespace spanlight {
namespace {

std::string place_of(const Comparison& kernel, const Origins& origins) {
  return cat(origins.name(kernel.spans.front()), " (kernel ", kernel.name, " on ", kernel.device, ')');
}

int64_t count_matches(const std::vector<Comparison>& comparisons) {
  return std::ranges::count(comparisons, Verdict::Matches, &Comparison::verdict);
}

std::string matches_text(const std::vector<Comparison>& all, const char* noun) {
  return cat(count_matches(all), " of ", all.size(), ' ', noun, all.size() == 1 ? "" : "s");
}

std::string verdict_sentence(const VerifyReport& report, const std::string& reference_failure,
                             const Origins& origins) {
  if (report.first_divergence) {
    const Comparison& first = report.kernels[*report.first_divergence];
    const char* fault = first.nans > first.reference_nans ? "makes a NaN that LibTorch does not"
                        : first.infinities > first.reference_infinities
                            ? "makes an infinity that LibTorch does not"
                            : "diverges from LibTorch";
    return cat("The first layer that ", fault, " is ", place_of(first, origins), ". ", first.detail);
  }
  const auto diverging = std::ranges::find(report.outputs, Verdict::Diverges, &Comparison::verdict);
  if (diverging != report.outputs.end()) {
    return cat("The output '", diverging->name, "' diverges from LibTorch, though no kernel does by itself. ",
               diverging->detail);
  }
  if (!reference_failure.empty()) return "The comparison is incomplete. " + reference_failure;
  if (count_matches(report.kernels) + count_matches(report.outputs) == 0)
    return cat("Nothing can be compared. ",
               report.outputs.empty() ? "The model gives no tensor." : report.outputs[0].detail);
  return cat("Nothing diverges from LibTorch. Compared: ", matches_text(report.kernels, "kernel"), " and ",
             matches_text(report.outputs, "output"), '.');
}

void add_ties(std::vector<std::string>& sentences, const VerifyReport& report, const Origins& origins) {
  const auto is_excused = [](const Comparison& one) {
    return one.verdict == Verdict::NotComparable && one.mismatches > 0;
  };
  if (const auto kernel = std::ranges::find_if(report.kernels, is_excused); kernel != report.kernels.end())
    sentences.push_back(cat("Rounding tips a few ties in ", place_of(*kernel, origins), '.'));
  if (const auto output = std::ranges::find_if(report.outputs, is_excused); output != report.outputs.end())
    sentences.push_back(
        cat("The output '", output->name, "' differs from LibTorch's, which ties may explain."));
}

void add_costs(std::vector<std::string>& sentences, const VerifyReport& report, const HighestCosts& costs,
               const Origins& origins) {
  if (const auto& output = costs.output) {
    sentences.push_back(cat("Under the precision rules, the output '", report.outputs[output->index].name,
                            "' lies ", percent_text(output->distance),
                            " from PyTorch's, and has no verdict."));
  }
  for (const Comparison& output : report.outputs) {
    if (output.verdict != Verdict::NotComparable || output.nans >= output.reference_nans) continue;
    sentences.push_back(cat("The output '", output.name, "' has ", output.nans, " NaNs, where PyTorch's has ",
                            output.reference_nans, '.'));
  }
  if (const auto& kernel = costs.kernel) {
    sentences.push_back(cat("Precision costs the most in ", place_of(report.kernels[kernel->index], origins),
                            ": ", percent_text(kernel->distance), '.'));
  }
}

/// In the order that they appear, since an overflow is often the cause of a later NaN.
std::vector<std::string> non_finite_sentences(const VerifyReport& report, const Origins& origins) {
  std::vector<std::string> sentences;
  const auto add = [&](std::optional<size_t> first, const char* what, int64_t Comparison::* ours,
                       int64_t Comparison::* theirs) {
    if (!first) return;
    const Comparison& kernel = report.kernels[*first];
    const bool is_said_already = first == report.first_divergence && kernel.*ours > kernel.*theirs;
    if (is_said_already) return;
    // A kernel without a count of its own is named for what LibTorch makes on the way to its result.
    const bool is_in_libtorch = kernel.*theirs > 0 || kernel.*ours == 0;
    sentences.push_back(cat("The first ", what, " appears in ", place_of(kernel, origins),
                            is_in_libtorch ? ", where LibTorch makes one too." : "."));
  };
  add(report.first_infinity, "infinity", &Comparison::infinities, &Comparison::reference_infinities);
  add(report.first_nan, "NaN", &Comparison::nans, &Comparison::reference_nans);
  if (report.first_nan < report.first_infinity) std::ranges::reverse(sentences);
  return sentences;
}

}  // namespace

std::string percent_text(double share) {
  constexpr double kMostDecimals = 6;
  const double percent = 100 * share;
  const double decimals =
      percent > 0 ? std::clamp(1 - std::floor(std::log10(percent)), 0.0, kMostDecimals) : 0;
  return fixed(percent, static_cast<int>(decimals)) + '%';
}

std::string summarise(const VerifyReport& report, const std::string& reference_failure,
                      const HighestCosts& costs, const Origins& origins) {
  // Where nothing diverges, an overflow is the finding, and comes first.
  std::vector<std::string> sentences = non_finite_sentences(report, origins);
  sentences.insert(report.passed ? sentences.end() : sentences.begin(),
                   verdict_sentence(report, reference_failure, origins));
  add_ties(sentences, report, origins);
  add_costs(sentences, report, costs, origins);
  if (!report.made_up_inputs.empty()) {
    sentences.push_back(cat("The values of ", join(report.made_up_inputs, ", "),
                            " were made up, so an overflow that real inputs cause may not show."));
  }
  return join(sentences, " ");
}

}  // namespace spanlight
