#include "ui/logic/charts/profile_text.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/analysis/run_wording.h"
#include "core/support/text.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

constexpr size_t kMostSharesListed = 6;

/// `f32[2,3]` becomes `2×3`, and `i64[2]` becomes `i64 2`.
std::string types_text(const std::vector<std::string>& types) {
  std::vector<std::string> texts;
  for (const std::string& type : types) {
    const size_t open = type.find('[');
    const std::string sizes = type.substr(open + 1, type.size() - open - 2);
    const std::string dtype = type.substr(0, open);
    texts.push_back((dtype == "f32" ? "" : dtype + ' ') +
                    (sizes.empty() ? "scalar" : join(split(sizes, ','), "×")));
  }
  return join(texts, ", ");
}

/// ` · int8 with vnni`
std::string arithmetic_text(const KernelProfile& kernel) {
  if (kernel.precision.empty()) return {};
  const bool names_instructions = !kernel.instructions.empty() && kernel.backend == kNative;
  return cat(" · ", kernel.precision, names_instructions ? " with " + kernel.instructions : "");
}

std::string kernel_text(const NamedProfile& profile, const KernelProfile& kernel) {
  std::string text =
      cat(kernel.name, " on ", kernel.device, " · ", kernel.backend, arithmetic_text(kernel), '\n',
          shapes_text(kernel), "\nMedian ", time_text(kernel.median_ms), " · p90 ", time_text(kernel.p90_ms),
          " · ", share_text(kernel.median_ms, profile.timings.total()), '\n');
  if (kernel.flops > 0) text += quantity_text(flops_rate(kernel), "FLOP/s") + " · ";
  text += quantity_text(bytes_rate(kernel), "B/s");
  if (kernel.rounds != 1) text += cat(" · runs ", number_text(kernel.rounds, 6), " times a run");
  if (kernel.bound != Bound::Unknown) text += "\nFloor " + floor_text(kernel);
  std::vector<Share> shares = kernel.shares;
  std::ranges::stable_sort(shares, std::greater(), &Share::fraction);
  for (size_t index = 0; index < std::min(shares.size(), kMostSharesListed); ++index) {
    text += cat('\n', shares.size() > 1 ? "≈" : "", share_text(shares[index].fraction, 1), " to ",
                profile.origins.name(shares[index].span, profile.naming));
  }
  if (shares.size() > kMostSharesListed) text += cat("\nand ", shares.size() - kMostSharesListed, " more");
  return text;
}

}  // namespace

std::string shapes_text(const KernelProfile& kernel) {
  const std::string results = types_text(kernel.result_types);
  return kernel.operand_types.empty() ? results : cat(types_text(kernel.operand_types), " → ", results);
}

std::string floor_text(const KernelProfile& kernel) {
  return kernel.bound == Bound::Unknown ? "" : cat(time_text(kernel.floor_ms), ", bound by ", kernel.bound);
}

std::string step_text(const NamedProfile& profile, ChartItem step) {
  const RunReport& report = profile.timings.report;
  if (step < report.kernels.size()) return kernel_text(profile, report.kernels[step]);
  const CopyProfile& copy = report.copies.at(step - report.kernels.size());
  return cat("Copy of ", quantity_text(static_cast<double>(copy.bytes), "B"), " from ", copy.from, " to ",
             copy.to, "\nMedian ", time_text(copy.median_ms), " · p90 ", time_text(copy.p90_ms), "\nFor ",
             profile.origins.name(copy.spans.at(0), profile.naming));
}

std::string floors_text(const Timings& timings) {
  if (timings.report.kernels.empty()) return "The model runs no kernel";
  double floor = 0;
  std::map<Bound, double> by_bound;
  for (const KernelProfile& kernel : timings.report.kernels) {
    floor += kernel.floor_ms;
    by_bound[kernel.bound] += kernel.median_ms;
  }
  const auto [bound, time] =
      *std::ranges::max_element(by_bound, {}, [](const auto& entry) { return entry.second; });
  if (bound == Bound::Unknown) return "The peaks are not known";
  return cat("Kernels take ", time_text(timings.total()), " against a floor of ", time_text(floor), ", and ",
             fixed(100 * time / timings.total(), 0), "% of their time is bound by ", bound);
}

std::string accounts_text(const Timings& timings) {
  const RunReport& report = timings.report;
  // Medians do not add. What the parts' medians lack of the run's is named, and hidden in none of them.
  const double rest = report.median_ms - timings.total() - report.copies_ms - report.outside_ms;
  std::string text =
      cat("Run ", time_text(report.median_ms), report.machine.empty() ? "" : " on " + report.machine,
          " = kernels ", time_text(timings.total()));
  if (!report.copies.empty()) text += " + copies " + time_text(report.copies_ms);
  text += " + outside kernels " + time_text(report.outside_ms);
  if (std::abs(rest) > report.median_ms / 1000)
    text += cat(rest > 0 ? " + " : " − ", "jitter ", time_text(std::abs(rest)));
  text += "   |   Memory " + memory_text(report.memory);
  text += "   |   Apart: compile " + time_text(report.compile_ms + report.prepare_ms);
  if (report.warm_up_ms > 0) text += ", warm-up " + time_text(report.warm_up_ms);
  return cat(text, "   |   ", kSharingRule);
}

std::string accounts_explanation(const Timings& timings) {
  const RunReport& report = timings.report;
  return cat(
      "Each time is a median of ", plural(std::ssize(report.runs_ms), "run"), " on ",
      plural(report.threads, "thread"), ".\n", kSharingRule,
      ": only whole kernels are measured. So the layers add up to the kernels. Copies belong to "
      "no layer.\nOutside kernels: dispatch, views, control flow and the profiler's own clock.\nJitter: "
      "what the median run has beyond the medians of its parts, as runs stall in different places.\n"
      "Compile: ",
      time_text(report.compile_ms), " to generate code, and ", time_text(report.prepare_ms),
      " to fold and pack weights. Neither it nor the warm-up is in any other figure.");
}

}  // namespace spanlight::ui
