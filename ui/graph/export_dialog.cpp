#include "ui/graph/export_dialog.h"

#include <QFileInfo>
#include <QGuiApplication>
#include <QMessageBox>
#include <QScopeGuard>

#include "ui/dialogs/dialogs.h"
#include "ui/graph/export.h"
#include "ui/graph/graph_view.h"
#include "ui/state/open_model.h"
#include "ui/widgets/panel_parts.h"

namespace spanlight::ui {
namespace {

void export_to(GraphView& view, const OpenModel& model, Feedback& feedback, const QString& path) {
  if (view.scene() == nullptr) return;
  std::string note;
  try {
    QGuiApplication::setOverrideCursor(Qt::WaitCursor);
    const auto restore = qScopeGuard(&QGuiApplication::restoreOverrideCursor);
    model.require_not_in_use({"the picture", path.toStdString()});
    note = export_picture(view.picture(), path.toStdString());
  } catch (const std::exception& error) {
    feedback.report_failure("Could not export the graph", error.what());
    return;
  }
  feedback.report_success("Saved " + QFileInfo(path).fileName());
  if (note.empty()) return;
  auto* message =
      new QMessageBox(QMessageBox::Information, "Export Graph", to_qt(note), QMessageBox::Ok, &view);
  message->setAttribute(Qt::WA_DeleteOnClose);
  message->open();
}

}  // namespace

void ask_to_export(GraphView& view, const OpenModel& model, Feedback& feedback, QWidget* parent) {
  if (view.scene() == nullptr) {
    feedback.report_failure("Could not export the graph", "It is not drawn yet. Try again once it is.");
    return;
  }
  const QString ending = '-' + to_qt(view.scene()->tree->stage().name()) + ".svg";
  ask_for_file(parent,
               {"Export Graph", suggested_path(model, ending), "SVG, PDF or PNG (*.svg *.pdf *.png)", true},
               [&view, &model, &feedback](const QString& path) { export_to(view, model, feedback, path); });
}

}  // namespace spanlight::ui
