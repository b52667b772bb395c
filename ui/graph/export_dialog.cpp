#include "ui/graph/export_dialog.h"

#include <QDir>
#include <QFileInfo>
#include <QGuiApplication>
#include <QMessageBox>
#include <QScopeGuard>

#include "ui/dialogs/dialogs.h"
#include "ui/graph/export.h"
#include "ui/graph/graph_view.h"

namespace spanlight::ui {
namespace {

void export_to(GraphView& view, const QString& path) {
  if (view.scene() == nullptr) return;
  std::string note;
  try {
    QGuiApplication::setOverrideCursor(Qt::WaitCursor);
    const auto restore = qScopeGuard(&QGuiApplication::restoreOverrideCursor);
    view.document().require_not_in_use({"the picture", path.toStdString()});
    note = export_picture(view.picture(), path.toStdString());
  } catch (const std::exception& error) {
    emit view.document().failed("Could not export the graph", error.what());
    return;
  }
  emit view.document().succeeded("Saved " + QFileInfo(path).fileName());
  if (note.empty()) return;
  auto* message =
      new QMessageBox(QMessageBox::Information, "Export Graph", to_qt(note), QMessageBox::Ok, &view);
  message->setAttribute(Qt::WA_DeleteOnClose);
  message->open();
}

}  // namespace

void ask_to_export(GraphView& view, QWidget* parent) {
  if (view.scene() == nullptr) {
    emit view.document().failed("Could not export the graph", "It is not drawn yet. Try again once it is.");
    return;
  }
  const QFileInfo model(to_qt(view.document().options().path));
  const QDir folder(view.document().is_example() ? QDir::homePath() : model.path());
  const QString name = model.completeBaseName() + '-' + to_qt(view.scene()->tree->stage().name()) + ".svg";
  ask_for_file(parent, {"Export Graph", folder.filePath(name), "SVG, PDF or PNG (*.svg *.pdf *.png)", true},
               [&view](const QString& path) { export_to(view, path); });
}

}  // namespace spanlight::ui
