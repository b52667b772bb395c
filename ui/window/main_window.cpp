#include "ui/window/main_window.h"

#include <QCloseEvent>
#include <QDragEnterEvent>
#include <QFileInfo>
#include <QGuiApplication>
#include <QMenuBar>
#include <QMimeData>
#include <QSettings>
#include <QStackedWidget>
#include <QStyleHints>
#include <QTimer>
#include <QVBoxLayout>
#include <algorithm>

#include "ui/dialogs/dialogs.h"
#include "ui/style/theme.h"
#include "ui/window/bars.h"
#include "ui/window/notices.h"
#include "ui/window/session.h"
#include "ui/window/start_page.h"
#include "ui/window/workbench.h"

namespace spanlight::ui {
namespace {

constexpr int kWatchMs = 500;
constexpr const char* kChangedFile = "changed_file";
constexpr QSize kFirstSize{1500, 940};
/// The window manager adds a title bar, which must not push the status line off a small screen.
constexpr QSize kRoomForFrame(16, 48);

QString dropped_file(const QMimeData& data) {
  return data.urls().size() == 1 ? data.urls().front().toLocalFile() : QString();
}

/// An .npy file, or a zip archive that begins with one.
bool holds_arrays(const QString& path) {
  constexpr qsizetype kNameLength = 26;
  constexpr qsizetype kName = 30;
  QFile file(path);
  const QByteArray head =
      QFileInfo(path).isFile() && file.open(QIODevice::ReadOnly) ? file.read(1024) : QByteArray();
  return head.startsWith("\x93NUMPY") ||
         (head.startsWith("PK") && head.size() > kName &&
          head.mid(kName, static_cast<uint8_t>(head[kNameLength])).endsWith(".npy"));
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
  notices_ = new Notices;
  session_ = new Session(document_, workbench_->stage_graph(), *notices_, this);
  add_file_menu();
  add_edit_menu();
  add_model_menu();
  add_view_menu();
  add_go_menu();
  add_run_menu();
  add_help_menu();
  add_tool_bar();
  setStatusBar(new StatusLine(document_));

  pages_->addWidget(new StartPage(*session_, command("Open"), command("Import")));
  pages_->addWidget(workbench_);
  setCentralWidget(new QWidget);
  auto* layout = new QVBoxLayout(centralWidget());
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(new Banner(document_));
  layout->addWidget(notices_);
  layout->addWidget(pages_, 1);
  pages_->currentWidget()->setFocus();
  if (!restoreGeometry(settings.value("geometry").toByteArray()))
    resize(kFirstSize.boundedTo(screen()->availableSize() - kRoomForFrame));
  workbench_->set_first_state(settings.value("docks").toByteArray());

  connect(&document_, &Document::model_changed, this, &MainWindow::show_model);
  connect(session_, &Session::changed, this, &MainWindow::show_title);
  for (const auto signal : {&Document::stage_changed, &Document::times_changed,
                            &Document::verification_changed, &Document::colouring_changed}) {
    connect(&document_, signal, this, &MainWindow::refresh_choices);
  }
  for (const auto signal :
       {&Document::activity_changed, &Document::rules_changed, &Document::naming_changed}) {
    connect(&document_, signal, this, &MainWindow::refresh_commands);
  }
  refresh_choices();
  auto* watch = new QTimer(this);
  connect(watch, &QTimer::timeout, this, &MainWindow::watch_file);
  watch->start(kWatchMs);
  session_->start(options);
}

/// The views go before the document that they refer to.
MainWindow::~MainWindow() {
  delete session_;
  delete takeCentralWidget();
}

void MainWindow::show_model(bool same_file) {
  if (document_.changed_files().empty()) notices_->withdraw(kChangedFile);
  pages_->setCurrentWidget(workbench_);
  refresh_choices();
  const bool wants_shapes =
      std::ranges::count(document_.model()->problems, Remedy::GiveShapes, &Problem::remedy) > 0;
  if (!same_file && wants_shapes && document_.ir_stages().empty()) apply_remedy(Remedy::GiveShapes);
}

void MainWindow::show_title() {
  if (!document_.model()) return;
  QString name = document_.file_name() + (document_.is_example() ? " (random weights)" : "");
  if (!document_.workspace_path().isEmpty())
    name = QFileInfo(document_.workspace_path()).fileName() + " · " + name;
  setWindowTitle((session_->has_unsaved_work() ? "*" : "") + name + " – Spanlight");
}

/// Looking now and then works on network drives, and for a file that is replaced, where a watch does not.
void MainWindow::watch_file() {
  document_.notice_changed_files();
  const FileStamps changed = document_.changed_files();
  if (changed.empty() || document_.is_planning()) return;
  const bool is_being_written = std::exchange(seen_, changed) != changed;
  if (is_being_written || std::exchange(offered_, changed) == changed) return;
  notices_->post(kChangedFile,
                 QFileInfo(to_qt(changed.begin()->first)).fileName() +
                     " has changed on disk. Reloading keeps the rules, the selection and the pinned runs.",
                 {{"Reload", [this] { command("Reload")->trigger(); }}});
}

void MainWindow::choose_file() {
  ask_for_file(
      this, {"Open a Model or Workspace", QFileInfo(Session::recent_files().value(0)).path(), kModelFilter},
      [this](const QString& path) { session_->open(path); });
}

void MainWindow::import_model() {
  const bool holds_weights = document_.model() && !document_.stage();
  ask_for_import(this, holds_weights ? to_qt(document_.options().path) : QString(),
                 [this](const ExportRequest& request) { session_->import(request); });
}

void MainWindow::reopen(const std::function<void(ModelOptions&)>& change) {
  ModelOptions options = document_.wanted_options();
  change(options);
  document_.open(options);
}

void MainWindow::apply_remedy(Remedy remedy) {
  switch (remedy) {
    case Remedy::GiveShapes:
      return ask_for_inputs(this, *document_.model(), document_.wanted_options(),
                            [this](const ModelOptions& options) { document_.open(options); });
    case Remedy::TreatAsEval:
      return reopen([](ModelOptions& options) { options.treat_as_eval = true; });
    case Remedy::LoadOps:
      return ask_for_file(
          this, {"Load an Op Library", {}, "Shared libraries (*.so *.so.*)"}, [this](const QString& path) {
            reopen([&](ModelOptions& options) { options.op_libraries.push_back(path.toStdString()); });
          });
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
  if (session_->has_unsaved_work() && !session_->is_closed()) {
    event->ignore();
    return session_->confirm_leaving([this] {
      session_->close();
      close();
    });
  }
  session_->close();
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
  const QString path = dropped_file(*event->mimeData());
  event->acceptProposedAction();
  if (!document_.stage() || !holds_arrays(path)) return session_->open(path);
  reopen([&](ModelOptions& options) {
    options.inputs_path = path.toStdString();
    options.input_files.clear();
    options.shapes.clear();
  });
}

}  // namespace spanlight::ui
