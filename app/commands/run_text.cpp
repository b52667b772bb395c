#include "app/commands/run_text.h"

#include <algorithm>

#include "app/commands/output.h"
#include "core/analysis/run_wording.h"
#include "core/support/quantities.h"
#include "core/support/text.h"

namespace spanlight {

std::string kernel_table(const RunReport& report, const Origins& origins, SpanNaming naming) {
  constexpr size_t kNumberColumns = 6;
  double total = 0;
  for (const KernelProfile& kernel : report.kernels) total += kernel.median_ms;
  std::vector<std::vector<std::string>> rows{{"ms", "p90", "share", "GFLOP/s", "GB/s", "floor", "bound",
                                              "kernel", "on", "from", "precision", "instructions"}};
  for (const KernelProfile& kernel : report.kernels) {
    rows.push_back({fixed(kernel.median_ms, 3), fixed(kernel.p90_ms, 3),
                    total > 0 ? fixed(100 * kernel.median_ms / total, 1) + '%' : "",
                    flops_rate(kernel) > 0 ? fixed(flops_rate(kernel) / 1e9, 1) : "",
                    fixed(bytes_rate(kernel) / 1e9, 1), fixed(kernel.floor_ms, 3), to_string(kernel.bound),
                    kernel.name, cat(kernel.device, ' ', kernel.backend),
                    join(span_names(kernel.spans, origins, naming), ", "), kernel.precision,
                    kernel.instructions});
  }
  return table(rows, kNumberColumns) +
         cat('\n', report.kernels.size(), " kernels take ", fixed(total, 3), " ms",
             report.copies.empty() ? "" : cat(", copies ", fixed(report.copies_ms, 3), " ms"), ", and ",
             fixed(report.outside_ms, 3), " ms pass outside them\n");
}

std::string copy_table(const RunReport& report, const Origins& origins, SpanNaming naming) {
  if (report.copies.empty()) return {};
  std::vector<std::vector<std::string>> rows{{"ms", "p90", "bytes", "copy", "for"}};
  for (const CopyProfile& copy : report.copies) {
    rows.push_back({fixed(copy.median_ms, 3), fixed(copy.p90_ms, 3), cat(copy.bytes),
                    cat(copy.from, " to ", copy.to), origins.name(copy.spans.front(), naming)});
  }
  return '\n' + table(rows, 3) + '\n';
}

std::string group_table(const std::vector<TimeGroup>& groups, Grouping grouping, size_t most) {
  constexpr size_t kNumberColumns = 4;
  if (groups.empty()) return {};
  double total = 0;
  for (const TimeGroup& group : groups) total += group.median_ms;
  std::vector<std::vector<std::string>> rows{{"ms", "share", "floor", "count", "bound", to_string(grouping)}};
  for (size_t index = 0; index < std::min(groups.size(), most); ++index) {
    const TimeGroup& group = groups[index];
    rows.push_back({(group.is_estimate ? "≈" : "") + fixed(group.median_ms, 3),
                    share_text(group.median_ms, total), fixed(group.floor_ms, 3), cat(group.members),
                    to_string(group.bound), group.name});
  }
  return '\n' + table(rows, kNumberColumns);
}

std::string findings_text(const std::vector<Finding>& findings, const RunReport& report,
                          const std::vector<Trial>& trials) {
  std::string text;
  for (size_t index = 0; index < findings.size(); ++index) {
    const Finding& finding = findings[index];
    text += cat('\n', index + 1, ". ", finding.title, ": ", extent_text(finding, report), "\n   ",
                finding.cause, '\n');
    for (const RuleEdit& edit : finding.edits) {
      text += cat("   Try ", edit.flags, ", which ", gain_text(edit, report), '\n');
      const auto trial = std::ranges::find(trials, edit.flags, &Trial::flags);
      if (trial != trials.end())
        text += cat("     ", trial->change.sentence(), trial->is_steady ? "" : " (unsteady)", '\n');
    }
  }
  return text.empty() ? text : text + '\n';
}

std::string summary_text(const RunReport& report) {
  return cat("memory ", memory_text(report.memory), "\ncompiled in ", fixed(report.compile_ms, 0),
             " ms, weights packed in ", fixed(report.prepare_ms, 0), " ms",
             report.warm_up_ms > 0 ? cat(", warmed up in ", fixed(report.warm_up_ms, 1), " ms") : "", '\n',
             report.is_steady() ? "" : unsteadiness_text(report) + " --seconds measures for longer.\n",
             "median ", fixed(report.median_ms, 3), " ms of ", plural(std::ssize(report.runs_ms), "run"),
             " on ", plural(report.threads, "thread"), report.machine.empty() ? "" : " of " + report.machine,
             '\n');
}

}  // namespace spanlight
