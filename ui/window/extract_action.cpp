#include "ui/window/extract_action.h"

#include <QDesktopServices>
#include <QDir>
#include <QRegularExpression>
#include <QUrl>
#include <utility>

#include "core/options/table.h"
#include "core/protocol/extract_folder.h"
#include "core/support/error.h"
#include "core/support/quantities.h"
#include "core/support/shell_words.h"
#include "ui/dialogs/dialogs.h"
#include "ui/logic/rules.h"
#include "ui/state/document.h"
#include "ui/style/theme.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"
#include "ui/window/notices.h"
#include "ui/window/workspace_keeper.h"

namespace spanlight::ui {
namespace {

constexpr const char* kExtractedTopic = "extracted";
constexpr qsizetype kLongestFolderEnding = 80;

/// Beside the model, under its name and the layer's. It has no dot, which the dialog would take for a suffix.
QString unused_folder(const Document& document) {
  static const QRegularExpression unsafe(R"([^\w-]+)");
  const OpenModel& model = document.model;
  const std::vector<std::string> paths =
      globs_of(model.info()->origins, document.selection.current(), model.stage().get());
  const QString layer =
      paths.empty() || paths[0].empty() ? "layer" : to_qt(paths[0]).right(kLongestFolderEnding);
  const QFileInfo beside(suggested_path(model, {}));
  const QString stem = beside.dir().filePath((beside.fileName() + '-' + layer).replace(unsafe, "_"));
  QString folder = stem;
  for (int copy = 2; QFileInfo::exists(folder); ++copy) folder = stem + '-' + QString::number(copy);
  return folder;
}

ExtractRequest request_for_selection(const Document& document) {
  const Origins& origins = document.model.info()->origins;
  Selection rest = document.selection.current();
  ExtractRequest request{.model = document.model.options(), .threads = document.model.threads()};
  for (const ScopeId scope : std::exchange(rest.scopes, {})) request.scopes.push_back(origins[scope].path);
  if (request.scopes.empty() && rest.calls.size() == 1 && rest.spans.empty()) {
    const Call& call = origins[rest.calls[0]];
    request.scopes = {origins[call.scope].path};
    request.call = origins[call.scope].calls.size() > 1 ? static_cast<int>(call.index) + 1 : 0;
  } else {
    request.spans = Coverage(origins, rest).spans();
  }
  return request;
}

void post_extracted(const ExtractReport& report, const std::string& folder, Notices& notices,
                    WorkspaceKeeper& keeper) {
  const std::string code = cat(folder, '/', kLayerCodeFile);
  std::vector<std::string> sentences{cat("Extracted ", report.title, ": ", plural(report.ops, "op"), " and ",
                                         quantity_text(static_cast<double>(report.weight_bytes), "B"),
                                         " of weights.")};
  sentences.insert(sentences.end(), report.notes.begin(), report.notes.end());
  sentences.push_back("Run it with: python " + shell_quoted(code));
  const auto open_as_model = [&notices, &keeper, code, folder] {
    notices.withdraw(kExtractedTopic);
    keeper.import({.spec = code + ":build", .output = folder + "/layer.pt2"});
  };
  notices.post(
      kExtractedTopic, to_qt(join(sentences, " ")),
      {{"Show the Folder", [folder] { QDesktopServices::openUrl(QUrl::fromLocalFile(to_qt(folder))); }},
       {"Open as a Model", open_as_model}});
}

}  // namespace

QAction* make_extract_action(Document& document, Notices& notices, WorkspaceKeeper& keeper, QWidget* window) {
  const auto can_extract = [&document] {
    return document.model.stage() && !document.selection.current().empty() && !document.model.is_planning() &&
           !document.jobs.has_long_job();
  };
  const auto extract_to = [&, can_extract](const QString& folder) {
    if (!can_extract()) return;
    ExtractRequest request = request_for_selection(document);
    request.folder = QDir::cleanPath(folder).toStdString();
    try {
      require_room_for_layer(request.folder, files_read(request.model));
    } catch (const Error& error) {
      return document.feedback.report_failure("Could not extract the selection", error.what());
    }
    document.model.ask(request, {"Extracting", "extract the selection", true}, &notices,
                       [&, written = request.folder](const ExtractReport& report) {
                         post_extracted(report, written, notices, keeper);
                       });
  };
  QAction* action =
      make_action("file.extract", "E&xtract to PyTorch…", {"Ctrl+Shift+X"}, window, [&, window, extract_to] {
        ask_for_file(window, {"Extract to a New Folder", unused_folder(document), "Folders (*)", true},
                     extract_to);
      });
  action->setToolTip("Write the selection, with its inputs and outputs, as a folder that runs in PyTorch");
  const auto refresh = [action, can_extract] { action->setEnabled(can_extract()); };
  refresh();
  QObject::connect(&document.selection, &SharedSelection::changed, action, refresh);
  QObject::connect(&document.model, &OpenModel::changed, action, refresh);
  QObject::connect(&document.model, &OpenModel::planning_cancelled, action, refresh);
  QObject::connect(&document.jobs, &Jobs::activity_changed, action, refresh);
  return action;
}

}  // namespace spanlight::ui
