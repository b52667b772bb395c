#include "ui/window/report_export.h"

#include "core/support/atomic_file.h"
#include "core/support/error.h"
#include "ui/dialogs/dialogs.h"
#include "ui/graph/graph_view.h"
#include "ui/logic/wording.h"
#include "ui/report/report_page.h"
#include "ui/style/theme.h"
#include "ui/widgets/panel_parts.h"
#include "ui/window/workbench.h"

namespace spanlight::ui {
namespace {

constexpr const char* kReportFailure = "Could not export the report";

/// Gives the names of those that it leaves out.
std::vector<std::string> add_current_results(const Document& document, ReportSources& sources) {
  const Results& results = document.results;
  std::vector<std::string> outdated;
  const auto is_current = [&](const char* name, bool exists, bool is_outdated) {
    if (exists && is_outdated) outdated.emplace_back(name);
    return exists && !is_outdated;
  };
  if (is_current("profile", results.timings() != nullptr, results.are_timings_outdated()))
    sources.profile = results.timings()->report;
  if (is_current("verification", results.verification() != nullptr, results.is_verification_outdated()))
    sources.verification = *results.verification();
  if (is_current("accuracy", results.accuracy() != nullptr, results.is_accuracy_outdated()))
    sources.accuracy = results.accuracy();
  if (is_current("diff", document.diff.report() != nullptr, document.diff.is_outdated())) {
    sources.diff = document.diff.report();
    sources.other_files = {{"the other model", document.diff.other_path()}};
  }
  if (results.torch_times() != nullptr) sources.torch = *results.torch_times();
  std::ranges::copy(document.catalog.devices(), std::back_inserter(sources.devices));
  return outdated;
}

void export_report(Document& document, Workbench& workbench, const std::string& path) {
  const OpenModel& model = document.model;
  ReportSources sources{.options = model.options(),
                        .naming = document.appearance.naming(),
                        .hues = document.appearance.hues(),
                        .model = model.info(),
                        .stage = model.stage(),
                        .notes = document.notes.all(),
                        .open_scopes = workbench.stage_graph().open_scopes(),
                        .colour_by = document.appearance.colour_by(),
                        .selection = names_of(model.info()->origins, document.selection.current())};
  // The window cannot show a note whose layer is gone, so its writer may not know of it.
  std::erase_if(sources.notes,
                [&](const auto& note) { return !model.info()->origins.find_scope(note.first); });
  const std::vector<std::string> outdated = add_current_results(document, sources);
  try {
    model.require_not_in_use({"the report", path});
    require_separate_outputs({{"the report", path}}, sources.other_files);
  } catch (const Error& error) {
    return document.feedback.report_failure(kReportFailure, error.what());
  }
  const QString news = to_qt(cat("Saved ", base_name(path), outdated.empty() ? "" : ", without the outdated ",
                                 join(outdated, " and ")));
  const auto failure = std::make_shared<std::optional<QString>>();
  const auto write = [page = std::move(sources), path, failure] {
    try {
      write_file(path, report_page(page));
    } catch (const std::exception& error) {
      *failure = error.what();
    }
  };
  document.feedback.report_success(to_qt("Exporting " + base_name(path) + "…"));
  workbench.layout_thread().run(write, [&feedback = document.feedback, failure, news] {
    *failure ? feedback.report_failure(kReportFailure, **failure) : feedback.report_success(news);
  });
}

}  // namespace

void ask_to_export_report(Document& document, Workbench& workbench) {
  // Their names arrive while the user chooses the file.
  if (document.results.timings() != nullptr) document.catalog.fetch();
  ask_for_file(workbench.window(),
               {"Export Report", suggested_path(document.model, ".html"), "HTML (*.html)", true},
               [&document, &workbench](const QString& path) {
                 export_report(document, workbench, path.toStdString());
               });
}

}  // namespace spanlight::ui
