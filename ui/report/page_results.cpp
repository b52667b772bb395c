// The results on a page: the figures in its heading, and the tabs below its graph.
#include <algorithm>
#include <numeric>

#include "core/analysis/run_wording.h"
#include "core/analysis/time_groups.h"
#include "core/protocol/accuracy_text.h"
#include "core/support/text.h"
#include "ui/logic/charts/accuracy_figure.h"
#include "ui/logic/charts/listings.h"
#include "ui/logic/charts/noise_figures.h"
#include "ui/logic/charts/owned_listing.h"
#include "ui/logic/noise_grades.h"
#include "ui/logic/problem_listing.h"
#include "ui/logic/wording.h"
#include "ui/report/page_data.h"

namespace spanlight::ui {
namespace {

constexpr size_t kMostRoles = 24;

/// `sorted_by` is the column that sorts it at first, from the greatest down.
Json table_json(PageData& page, const Listing& listing, int sorted_by = kNowhere) {
  Json columns = Json::array();
  for (const TableColumn& column : listing.columns)
    columns.push_back(
        {{"title", page.words(column.title)}, {"width", column.width}, {"isNumber", column.is_number}});
  Json rows = Json::array();
  for (const ChartItem item : listing.rows) {
    Json cells = Json::array();
    for (int column = 0; column < std::ssize(listing.columns); ++column)
      cells.push_back(page.cell_json(listing.cell(item, column)));
    rows.push_back({{"pick", page.picks.add(listing.items.selection(item))}, {"cells", std::move(cells)}});
  }
  return {{"columns", std::move(columns)}, {"rows", std::move(rows)}, {"sortedBy", sorted_by}};
}

Json entry_json(PageData& page, const char* kind, const std::string& title, const std::string& remark,
                const std::vector<std::string>& lines, const Selection& selection) {
  return {{"kind", kind},
          {"title", page.words(title)},
          {"remark", page.words(remark)},
          {"lines", page.texts_json(lines)},
          {"pick", page.picks.add(selection)}};
}

Json tab_json(PageData& page, const std::string& title, const std::string& summary,
              const std::vector<std::string>& remarks) {
  return {
      {"title", page.words(title)}, {"summary", page.words(summary)}, {"remarks", page.texts_json(remarks)}};
}

Listing role_listing(const PageData& page) {
  const std::vector<TimeGroup> roles = time_groups(page.origins, page.timings->report, Grouping::Role);
  std::vector<OwnedRow> rows;
  for (const TimeGroup& role : std::span(roles).first(std::min(roles.size(), kMostRoles))) {
    rows.push_back({{{role.name},
                     {time_text(role.median_ms, role.is_estimate), role.median_ms},
                     {share_text(role.median_ms, page.timings->total()), role.median_ms,
                      role.median_ms / roles.front().median_ms},
                     {to_string(role.bound)}},
                    {.spans = role.spans}});
  }
  return owned_listing({{"Slowest roles"}, {"Time", 72, true}, {"Share", 120, true}, {"Bound", 72}},
                       std::move(rows));
}

/// A reader has not seen the machine.
std::string method_text(const RunReport& run, const std::vector<DeviceStatus>& devices) {
  std::vector<std::string> names;
  for (const DevicePeaks& used : run.peaks) {
    const auto known = std::ranges::find(devices, used.device, &DeviceStatus::name);
    names.push_back(known == devices.end() ? used.device : cat(used.device, " (", known->description, ')'));
  }
  return cat("Times are medians of ", plural(std::ssize(run.runs_ms), "run"), " with ",
             plural(run.threads, "thread"), ", on ", join(names, " and "), ". ", kSharingRule, '.');
}

Json findings_tab(PageData& page) {
  const RunReport& run = page.timings->report;
  std::vector<std::string> remarks{run.is_steady() ? "" : unsteadiness_text(run),
                                   method_text(run, page.sources.devices)};
  remarks.insert(remarks.end(), run.notes.begin(), run.notes.end());
  Json tab = tab_json(page, "Findings", floors_text(*page.timings) + '.', remarks);
  for (const Finding& finding : find_causes(page.origins, run, page.sources.options)) {
    Json entry = entry_json(page, "finding", finding.title, extent_text(finding, run), {finding.cause},
                            {.spans = finding.spans});
    for (const RuleEdit& edit : finding.edits)
      entry["remedies"].push_back(page.texts_json({edit.flags, gain_text(edit, run) + ", by estimate."}));
    tab["entries"].push_back(std::move(entry));
  }
  tab["table"] = table_json(page, role_listing(page));
  return tab;
}

Json kernels_tab(PageData& page) {
  const RunReport& run = page.timings->report;
  std::vector<ChartItem> steps(run.kernels.size() + run.copies.size());
  std::iota(steps.begin(), steps.end(), 0);
  const NamedProfile profile{page.origins, *page.timings, page.sources.naming, page.sources.hues};
  Json tab = tab_json(page, "Kernels", "", {accounts_text(*page.timings)});
  tab["table"] = table_json(page, step_listing(profile, std::move(steps)), kMedianColumn);
  return tab;
}

Listing torch_listing(const PageData& page) {
  const TorchTimes& torch = *page.sources.torch;
  std::vector<TableColumn> columns{{"Layer"}, {"Class", 170}, {"PyTorch", 110, true}};
  if (page.timings) columns.push_back({"Spanlight", 110, true});
  const auto time_cell = [](double time, bool is_estimate, double whole) {
    return time > 0 ? TableCell{time_text(time, is_estimate), time, time / whole} : TableCell{.number = 0};
  };
  std::vector<OwnedRow> rows;
  for (uint32_t id = 0; id < torch.by_scope.size(); ++id) {
    const Scope& scope = page.origins.scopes()[id];
    if (!scope.children.empty() || torch.by_scope[id] <= 0) continue;
    rows.push_back({{{scope_title(scope), id},
                     {scope.class_name},
                     time_cell(torch.by_scope[id], torch.is_estimate[id], torch.by_scope.front())},
                    Selection::of(ScopeId{id})});
    if (const std::optional<Timings>& ours = page.timings)
      rows.back().cells.push_back(time_cell(ours->by_scope[id], ours->estimates.by_scope[id], ours->total()));
  }
  return owned_listing(std::move(columns), std::move(rows));
}

Json torch_tab(PageData& page) {
  const TorchTimes& torch = *page.sources.torch;
  const std::vector<std::string> differences =
      page.timings ? torch.differences(page.timings->report) : torch.mismatches;
  std::vector<std::string> remarks{
      differences.empty() ? "" : cat("Compare with care: ", join(differences, "; "), '.'),
      record_accounts(torch.record)};
  remarks.insert(remarks.end(), torch.record.notes.begin(), torch.record.notes.end());
  Json tab =
      tab_json(page, "PyTorch",
               cat(record_title(torch.record), ": ", time_text(torch.record.median_ms), " a run."), remarks);
  tab["table"] = table_json(page, torch_listing(page), /*sorted_by=*/2);
  return tab;
}

Json verification_tab(PageData& page) {
  const VerifyReport& report = *page.sources.verification;
  Json tab = tab_json(page, "Verification", report.summary, report.notes);
  tab["table"] = table_json(page, accuracy_listing(report, page.origins, page.sources.naming));
  return tab;
}

Json accuracy_tab(PageData& page) {
  const AccuracyReport& report = *page.sources.accuracy;
  const Listing listing = noise_listing(report, page.origins, page.sources.naming);
  Json tab = tab_json(page, "Accuracy", report.summary, report.notes);
  for (ChartItem item = 0; item < report.layers.size(); ++item) {
    const LayerAccuracy& layer = report.layers[item];
    const double own = layer.own_sqnr_db.value_or(kMostDecibels);
    tab["noise"].push_back(
        Json::array({page_number(own), page_number(layer.sqnr_db), hue_number(noise_category(own).hue),
                     page.picks.add(listing.items.selection(item)),
                     page.words(page.origins.name(layer.spans.front(), page.sources.naming))}));
  }
  tab["table"] = table_json(page, listing);
  return tab;
}

OwnedRow changed_row(const DiffReport& report, uint32_t index) {
  const DiffLayer& layer = report.layers[index];
  OwnedRow row{{{layer.side().path.empty() ? "model" : layer.side().path, index}, {}, {layer.detail}}};
  if (!layer.changes.empty()) {
    const Category change = category_of(layer.changes.front());
    row.cells[1] = {.text = change.name, .mark = change.hue};
  }
  if (report.run) {
    if (report.run->first_parting == index) row.cells[2].text = cat("The values part here. ", layer.detail);
    const auto time_cell = [](bool is_there, double time, bool is_estimate) {
      return TableCell{is_there ? time_text(time, is_estimate) : "", time};
    };
    const Change time = layer.time.value_or(Change());
    row.cells.push_back({layer.error ? relative_error_text(*layer.error) : "", layer.error.value_or(-1)});
    row.cells.push_back(time_cell(layer.time && layer.a, time.before, time.is_before_estimate));
    row.cells.push_back(time_cell(layer.time && layer.b, time.after, time.is_after_estimate));
    row.cells.push_back({layer.time ? time.verdict() : ""});
  }
  // A layer that only the other model has leads to the one that would hold it.
  while (!report.layers[index].a) index = report.layers[index].parent;
  row.selection = Selection::of(report.layers[index].a->scope);
  return row;
}

Json diff_tab(PageData& page) {
  const DiffReport& report = *page.sources.diff;
  std::vector<TableColumn> columns{{"Layer", 300}, {"Change", 110}, {"From this model to the other"}};
  if (report.run) {
    columns.insert(
        columns.end(),
        {{"Values differ", 96, true}, {"Time here", 80, true}, {"There", 80, true}, {"The other is", 120}});
  }
  std::vector<OwnedRow> rows;
  for (uint32_t index = 0; index < report.layers.size(); ++index) {
    const bool is_of_run = report.run && (index == 0 || report.run->first_parting == index);
    if (is_of_run || !report.layers[index].changes.empty()) rows.push_back(changed_row(report, index));
  }
  std::vector<std::string> remarks = report.notes;
  if (report.run && !report.run->is_steady)
    remarks.emplace_back("These times are unsteady: the machine was busy.");
  Json tab = tab_json(page, "Diff", report.summary, remarks);
  if (!rows.empty()) tab["table"] = table_json(page, owned_listing(std::move(columns), std::move(rows)));
  return tab;
}

Json notes_tab(PageData& page) {
  Json tab = tab_json(page, cat("Notes (", page.sources.notes.size(), ')'), "", {});
  for (const auto& [path, text] : page.sources.notes) {
    const std::optional<ScopeId> scope = page.origins.find_scope(path);
    Json entry = scope ? entry_json(page, "note", scope_title(page.origins[*scope]),
                                    page.origins[*scope].class_name, {}, Selection::of(*scope))
                       : entry_json(page, "note", path, "This model has no such layer.", {}, {});
    entry["lines"].push_back(page.words.verbatim(text));
    tab["entries"].push_back(std::move(entry));
  }
  return tab;
}

Json problems_tab(PageData& page) {
  constexpr std::array kKinds{"remark", "warning", "error"};
  const std::vector<ProblemGroup> groups = group_problems(page.sources.model->problems);
  Json tab = tab_json(page, cat("Problems (", groups.size() + page.omissions.size(), ')'), "", {});
  for (const ProblemGroup& group : groups) {
    const std::string layer =
        group.spans.empty() ? "model" : page.origins.name(group.spans.front(), page.sources.naming);
    const std::string others = group.spans.size() > 1 ? cat("and ", group.spans.size() - 1, " more") : "";
    tab["entries"].push_back(entry_json(page, kKinds.at(static_cast<size_t>(group.severity)), layer, others,
                                        {group.message}, {.spans = group.spans}));
  }
  for (const std::string& omission : page.omissions)
    tab["entries"].push_back(entry_json(page, "warning", "This page", "", {omission}, {}));
  return tab;
}

}  // namespace

Json page_figures(PageData& page) {
  const ReportSources& sources = page.sources;
  Json figures = Json::array();
  const auto add = [&](const std::string& value, const std::string& meaning, bool is_alarming = false) {
    figures.push_back(
        {{"value", page.words(value)}, {"meaning", page.words(meaning)}, {"isAlarming", is_alarming}});
  };
  add(count_text(page.statistics.parameters.front()), "parameters");
  if (const int64_t flops = page.statistics.by_scope.front().flops; flops > 0)
    add(count_text(flops), "FLOPs");
  if (const std::optional<RunReport>& run = sources.profile) {
    add(bytes_text(run->memory.total()), "memory");
    add(time_text(run->median_ms),
        cat("on ", plural(run->threads, "thread"), run->is_steady() ? "" : ", unsteady"), !run->is_steady());
  }
  if (sources.torch)
    add(time_text(sources.torch->record.median_ms), "in PyTorch", !sources.torch->mismatches.empty());
  if (sources.accuracy) {
    add(relative_error_text(sources.accuracy->error), "error against " + sources.accuracy->reference,
        sources.accuracy->first_overflow.has_value());
  }
  if (sources.verification)
    add(outcome_text(*sources.verification), "against LibTorch", !sources.verification->passed);
  if (sources.diff) {
    const auto differs = [](const DiffLayer& layer) { return !layer.changes.empty(); };
    const auto count = std::ranges::count_if(sources.diff->layers, differs);
    add(cat(count), count == 1 ? "layer differs" : "layers differ");
  }
  return figures;
}

/// The first tab is the one that the page starts with.
Json page_results(PageData& page) {
  const ReportSources& sources = page.sources;
  const bool has_failed = sources.verification && !sources.verification->passed;
  Json tabs = Json::array();
  if (has_failed) tabs.push_back(verification_tab(page));
  if (sources.diff) tabs.push_back(diff_tab(page));
  if (page.timings) {
    tabs.push_back(findings_tab(page));
    tabs.push_back(kernels_tab(page));
  }
  if (sources.torch) tabs.push_back(torch_tab(page));
  if (sources.accuracy) tabs.push_back(accuracy_tab(page));
  if (sources.verification && !has_failed) tabs.push_back(verification_tab(page));
  if (!sources.notes.empty()) tabs.push_back(notes_tab(page));
  if (!sources.model->problems.empty() || !page.omissions.empty()) tabs.push_back(problems_tab(page));
  return tabs;
}

}  // namespace spanlight::ui
