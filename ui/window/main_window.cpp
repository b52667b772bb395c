#include "ui/window/main_window.h"

#include <QCloseEvent>
#include <QDragEnterEvent>
#include <QFileDialog>
#include <QGuiApplication>
#include <QMenuBar>
#include <QMimeData>
#include <QSettings>
#include <QStackedWidget>
#include <QStyleHints>
#include <QVBoxLayout>
#include <algorithm>

#include "ui/dialogs/dialogs.h"
#include "ui/style/theme.h"
#include "ui/window/bars.h"
#include "ui/window/start_page.h"
#include "ui/window/workbench.h"

namespace spanlight::ui {
namespace {

constexpr qsizetype kRecentFiles = 10;
constexpr QSize kFirstSize{1500, 940};
/// The window manager adds a title bar, which must not push the status line off a small screen.
constexpr QSize kRoomForFrame(16, 48);

QString dropped_file(const QMimeData& data) {
  return data.urls().size() == 1 ? data.urls().front().toLocalFile() : QString();
}

}  // namespace

MainWindow::MainWindow(const WindowOptions& options)
    : document_(options.worker_path, options.naming), pages_(new QStackedWidget), menu_bar_(new QMenuBar) {
  const QSettings settings;
  apply_theme(
      settings.value("dark", QGuiApplication::styleHints()->colorScheme() == Qt::ColorScheme::Dark).toBool());
  setWindowTitle("Spanlight");
  setWindowIcon(icon("spanlight"));
  setAcceptDrops(true);
  setContextMenuPolicy(Qt::NoContextMenu);
  workbench_ = new Workbench(document_, [this](Remedy remedy) { apply_remedy(remedy); });
  add_file_menu();
  add_edit_menu();
  add_model_menu();
  add_view_menu();
  add_run_menu();
  add_help_menu();
  add_tool_bar();
  setStatusBar(new StatusLine(document_));

  pages_->addWidget(new StartPage(document_, command("Open"), command("Import"), recent_files()));
  pages_->addWidget(workbench_);
  setCentralWidget(new QWidget);
  auto* layout = new QVBoxLayout(centralWidget());
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(new Banner(document_));
  layout->addWidget(pages_, 1);
  pages_->currentWidget()->setFocus();
  if (!restoreGeometry(settings.value("geometry").toByteArray()))
    resize(kFirstSize.boundedTo(screen()->availableSize() - kRoomForFrame));
  workbench_->set_first_state(settings.value("docks").toByteArray());

  connect(&document_, &Document::model_changed, this, &MainWindow::show_model);
  for (const auto signal :
       {&Document::stage_changed, &Document::times_changed, &Document::colouring_changed}) {
    connect(&document_, signal, this, &MainWindow::refresh_choices);
  }
  for (const auto signal :
       {&Document::activity_changed, &Document::rules_changed, &Document::naming_changed}) {
    connect(&document_, signal, this, &MainWindow::refresh_commands);
  }
  refresh_choices();
  if (options.model.path.empty()) {
    document_.worker().start();
  } else {
    document_.open(options.model);
  }
}

/// The views go before the document that they refer to.
MainWindow::~MainWindow() { delete takeCentralWidget(); }

QStringList MainWindow::recent_files() {
  QStringList paths = QSettings().value("recent").toStringList();
  paths.removeIf([](const QString& path) { return !QFileInfo::exists(path); });
  return paths;
}

void MainWindow::show_model(bool same_file) {
  setWindowTitle(document_.file_name() + (document_.is_example() ? " (random weights)" : "") +
                 " – Spanlight");
  pages_->setCurrentWidget(workbench_);
  refresh_choices();
  if (same_file) return;
  QStringList recent = recent_files();
  const QString path = QFileInfo(to_qt(document_.options().path)).absoluteFilePath();
  recent.removeAll(path);
  recent.prepend(path);
  if (!document_.is_example()) QSettings().setValue("recent", recent.mid(0, kRecentFiles));
  const bool wants_shapes =
      std::ranges::count(document_.model()->problems, Remedy::GiveShapes, &Problem::remedy) > 0;
  if (wants_shapes && document_.ir_stages().empty()) apply_remedy(Remedy::GiveShapes);
}

void MainWindow::choose_file() {
  const QString path =
      QFileDialog::getOpenFileName(this, "Open a Model", QFileInfo(recent_files().value(0)).path(),
                                   "Models and weights (*.pt2 *.pt *.pth *.ts *.jit *.torchscript *.bin "
                                   "*.ckpt *.safetensors);;All files (*)");
  if (!path.isEmpty()) document_.open({.path = path.toStdString()});
}

void MainWindow::import_model() {
  const bool holds_weights = document_.model() && !document_.stage();
  ask_for_import(this, holds_weights ? to_qt(document_.options().path) : QString(),
                 [this](const ExportRequest& request) { document_.import(request); });
}

void MainWindow::reopen(const std::function<void(ModelOptions&)>& change) {
  ModelOptions options = document_.options();
  change(options);
  document_.open(options);
}

void MainWindow::apply_remedy(Remedy remedy) {
  switch (remedy) {
    case Remedy::GiveShapes:
      return ask_for_shapes(this, *document_.model(), document_.options(),
                            [this](const ModelOptions& options) { document_.open(options); });
    case Remedy::TreatAsEval:
      return reopen([](ModelOptions& options) { options.treat_as_eval = true; });
    case Remedy::LoadOps: {
      const QString path =
          QFileDialog::getOpenFileName(this, "Load an Op Library", {}, "Shared libraries (*.so *.so.*)");
      if (!path.isEmpty())
        reopen([&](ModelOptions& options) { options.op_libraries.push_back(path.toStdString()); });
      return;
    }
    case Remedy::Export:
      return import_model();
    case Remedy::None:
      return;
  }
}

void MainWindow::set_dark(bool dark) {
  QSettings().setValue("dark", dark);
  apply_theme(dark);
  update();
}

void MainWindow::closeEvent(QCloseEvent* event) {
  QSettings settings;
  settings.setValue("geometry", saveGeometry());
  // Docks that were never shown have no sizes to remember.
  if (document_.model()) settings.setValue("docks", workbench_->saveState());
  document_.stop();
  event->accept();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!dropped_file(*event->mimeData()).isEmpty()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  document_.open({.path = dropped_file(*event->mimeData()).toStdString()});
  event->acceptProposedAction();
}

}  // namespace spanlight::ui
