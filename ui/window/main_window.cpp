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
#include "ui/window/host_menu.h"
#include "ui/window/notices.h"
#include "ui/window/prediction_strip.h"
#include "ui/window/record_actions.h"
#include "ui/window/start_page.h"
#include "ui/window/workbench.h"
#include "ui/window/workspace_keeper.h"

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
    : document_(options.make_transport, options.naming), pages_(new QStackedWidget), menu_bar_(new QMenuBar) {
  const QSettings settings;
  apply_theme(
      settings.value("dark", QGuiApplication::styleHints()->colorScheme() == Qt::ColorScheme::Dark).toBool());
  setWindowTitle("Spanlight");
  setWindowIcon(icon("spanlight"));
  setAcceptDrops(true);
  setContextMenuPolicy(Qt::NoContextMenu);
  workbench_ = new Workbench(document_);
  notices_ = new Notices;
  keeper_ = new WorkspaceKeeper(document_, workbench_->stage_graph(), *notices_, this);
  add_file_menu();
  add_edit_menu();
  add_model_menu();
  add_view_menu();
  add_go_menu();
  add_run_menu();
  add_help_menu();
  add_tool_bar();
  // Before the status line's, so that the first graph is built while the statistics are still being counted.
  connect(&document_.model, &OpenModel::changed, this, &MainWindow::show_model);
  setStatusBar(new StatusLine(document_.model, document_.results, document_.jobs, document_.feedback));

  pages_->addWidget(new StartPage(*keeper_, command("file.open"), command("file.import"), *hosts_));
  pages_->addWidget(workbench_);
  setCentralWidget(new QWidget);
  auto* layout = new QVBoxLayout(centralWidget());
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(new Banner(document_.feedback));
  layout->addWidget(notices_);
  layout->addWidget(pages_, 1);
  layout->addWidget(new PredictionStrip(document_.model, document_.results));
  pages_->currentWidget()->setFocus();
  if (!restoreGeometry(settings.value("geometry").toByteArray()))
    resize(kFirstSize.boundedTo(screen()->availableSize() - kRoomForFrame));
  workbench_->set_first_state(settings.value("docks").toByteArray());

  connect(keeper_, &WorkspaceKeeper::changed, this, &MainWindow::show_title);
  connect(workbench_, &Workbench::remedy_requested, this, &MainWindow::apply_remedy);
  connect(&document_.model, &OpenModel::stage_changed, this, &MainWindow::refresh_choices);
  connect(&document_.results, &Results::times_changed, this, &MainWindow::refresh_choices);
  connect(&document_.results, &Results::torch_times_changed, this, &MainWindow::refresh_choices);
  connect(&document_.results, &Results::verification_changed, this, &MainWindow::refresh_choices);
  connect(&document_.appearance, &Appearance::colouring_changed, this, &MainWindow::refresh_choices);
  connect(&document_.appearance, &Appearance::naming_changed, this, &MainWindow::refresh_commands);
  connect(&document_.jobs, &Jobs::activity_changed, this, &MainWindow::refresh_commands);
  connect(&document_.jobs, &Jobs::machine_changed, this, &MainWindow::fit_tool_bar);
  connect(&document_.rules, &RuleEditor::changed, this, &MainWindow::refresh_commands);
  refresh_choices();
  auto* watch = new QTimer(this);
  connect(watch, &QTimer::timeout, this, &MainWindow::watch_file);
  watch->start(kWatchMs);
  if (!options.record_path.empty()) {
    // Queued, so that it replaces the record that a workspace brings.
    connect(
        &document_.model, &OpenModel::changed, this,
        [this, path = options.record_path] { open_record(path, document_, *notices_); },
        static_cast<Qt::ConnectionType>(Qt::QueuedConnection | Qt::SingleShotConnection));
  }
  keeper_->start(options);
}

/// The views go before the document that they refer to.
MainWindow::~MainWindow() {
  delete keeper_;
  delete takeCentralWidget();
}

void MainWindow::show_model(bool same_file) {
  if (document_.model.changed_files().empty()) notices_->withdraw(kChangedFile);
  pages_->setCurrentWidget(workbench_);
  refresh_choices();
  const bool wants_shapes =
      std::ranges::count(document_.model.info()->problems, Remedy::GiveShapes, &Problem::remedy) > 0;
  if (!same_file && wants_shapes && document_.model.ir_stages().empty()) apply_remedy(Remedy::GiveShapes);
}

void MainWindow::show_title() {
  if (!document_.model.info()) return;
  QString name = document_.model.file_name() + (document_.model.is_example() ? " (random weights)" : "");
  if (!document_.model.workspace_path().isEmpty())
    name = QFileInfo(document_.model.workspace_path()).fileName() + " · " + name;
  if (const WorkerMachine machine = machine_of(document_.model.options()); !machine.is_local())
    name += to_qt(" on " + machine.name());
  setWindowTitle((keeper_->has_unsaved_work() ? "*" : "") + name + " – Spanlight");
}

/// Looking now and then works on network drives, and for a file that is replaced, where a watch does not.
void MainWindow::watch_file() {
  document_.model.notice_changed_files();
  const FileStamps changed = document_.model.changed_files();
  if (changed.empty() || document_.model.is_planning()) return;
  const bool is_being_written = std::exchange(seen_, changed) != changed;
  if (is_being_written || std::exchange(offered_, changed) == changed) return;
  notices_->post(kChangedFile,
                 QFileInfo(to_qt(changed.begin()->first)).fileName() +
                     " has changed on disk. Reloading keeps the rules, the selection and the pinned runs.",
                 {{"Reload", [this] { command("file.reload")->trigger(); }}});
}

void MainWindow::choose_file() {
  ask_for_file(
      this,
      {"Open a Model or Workspace", QFileInfo(WorkspaceKeeper::recent_files().value(0)).path(), kModelFilter},
      [this](const QString& path) { keeper_->open(path); });
}

void MainWindow::import_model() {
  const bool holds_weights =
      document_.model.info() && !document_.model.stage() && !is_host_path(document_.model.options().path);
  ask_for_import(this, holds_weights ? to_qt(document_.model.options().path) : QString(),
                 [this](const ExportRequest& request) { keeper_->import(request); });
}

void MainWindow::reopen(const std::function<void(ModelOptions&)>& change) {
  ModelOptions options = document_.model.wanted_options();
  change(options);
  document_.model.open(options);
}

void MainWindow::apply_remedy(Remedy remedy) {
  switch (remedy) {
    case Remedy::GiveShapes:
      return ask_for_inputs(this, *document_.model.info(), document_.model.axes(),
                            document_.model.wanted_options(),
                            [this](const ModelOptions& options) { document_.model.open(options); });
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
  if (keeper_->has_unsaved_work() && !keeper_->is_closed()) {
    event->ignore();
    return keeper_->confirm_leaving([this] {
      keeper_->close();
      close();
    });
  }
  keeper_->close();
  QSettings settings;
  settings.setValue("geometry", saveGeometry());
  // Docks that were never shown have no sizes to remember.
  if (document_.model.info()) settings.setValue("docks", workbench_->saveState());
  document_.jobs.stop();
  event->accept();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!dropped_file(*event->mimeData()).isEmpty()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  const QString path = dropped_file(*event->mimeData());
  event->acceptProposedAction();
  if (!document_.model.stage() || !holds_arrays(path)) return keeper_->open(path);
  reopen([&](ModelOptions& options) {
    options.inputs_path = path.toStdString();
    options.input_files.clear();
    options.shapes.clear();
  });
}

}  // namespace spanlight::ui
