#include "ui/logic/charts/run_differences.h"

#include <algorithm>

#include "core/options/table.h"
#include "core/runtime/steadiness.h"
#include "core/support/text.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

std::vector<std::string> missing_from(const std::vector<std::string>& others,
                                      std::vector<std::string> values) {
  std::erase_if(values, [&](const std::string& value) { return std::ranges::count(others, value) > 0; });
  return values;
}

std::string value_text(const Option& option, const OptionTexts& texts) {
  if (texts.empty() && option.key == "host") return "this machine";
  if (texts.empty()) return option.field.kind == OptionField::Kind::Switch ? "off" : "none";
  return option.file_role.empty() ? texts.front() : base_name(texts.front());
}

/// An item of a list goes by the flag that adds it: `+ offload layer2=dnnl`.
void add_list_changes(const Option& option, const OptionTexts& was, const OptionTexts& is,
                      std::vector<std::string>& found) {
  const std::string_view name = option.flag.starts_with("--") ? option.flag.substr(2) : option.label;
  const OptionTexts added = missing_from(was, is);
  const OptionTexts removed = missing_from(is, was);
  for (const std::string& text : added) found.push_back(cat("+ ", name, ' ', text));
  for (const std::string& text : removed) found.push_back(cat("− ", name, ' ', text));
  if (added.empty() && removed.empty()) found.push_back(cat("order of ", name));
}

/// A run that an earlier release pinned has only its times to tell.
bool is_steady(const RunReport& report) {
  return report.is_steady() && find_disturbances(0, report.runs_ms, {}).empty();
}

}  // namespace

std::vector<std::string> differences(const ModelOptions& before, const ModelOptions& after) {
  std::vector<std::string> found;
  for (const Option& option : option_table()) {
    const OptionTexts was = option.field.get(before);
    const OptionTexts is = option.field.get(after);
    if (was == is) continue;
    if (option.field.is_list()) {
      add_list_changes(option, was, is, found);
    } else {
      found.push_back(cat(option.label, ' ', value_text(option, was), " → ", value_text(option, is)));
    }
  }
  return found;
}

std::vector<std::string> run_differences(const PinnedRun& before, const PinnedRun& after) {
  std::vector<std::string> found = differences(before.options, after.options);
  if (is_another_file(before, after)) {
    const std::string was = base_name(before.options.path);
    const std::string is = base_name(after.options.path);
    found.insert(found.begin(), was == is ? "another " + is : cat("file ", was, " → ", is));
  }
  if (before.report.threads != after.report.threads)
    found.push_back(cat("threads ", before.report.threads, " → ", after.report.threads));
  return found;
}

bool is_another_file(const PinnedRun& before, const PinnedRun& after) {
  const bool knows_both = !before.report.file_digest.empty() && !after.report.file_digest.empty();
  return knows_both ? before.report.file_digest != after.report.file_digest
                    : before.options.path != after.options.path;
}

bool can_alternate(const PinnedRun& before, const PinnedRun& after) {
  const ModelOptions with_old_rules = with_options_of(Affects::Lowering, after.options, before.options);
  return !is_another_file(before, after) && differences(before.options, with_old_rules).empty() &&
         !run_differences(before, after).empty();
}

std::string caution_text(const PinnedRun& before, const PinnedRun& after) {
  if (is_another_file(before, after))
    return "The baseline is another file: " + base_name(before.options.path);
  if (!is_steady(before.report))
    return is_steady(after.report) ? "The baseline was unsteady" : "Both were unsteady";
  return is_steady(after.report) ? "" : "This profile was unsteady";
}

}  // namespace spanlight::ui
