#include "ui/window/workspace_keeper.h"

#include <QDir>
#include <QMessageBox>
#include <QPushButton>
#include <QSettings>
#include <QTimer>
#include <algorithm>
#include <array>

#include "core/options/table.h"
#include "core/options/values.h"
#include "core/support/error.h"
#include "ui/dialogs/dialogs.h"
#include "ui/graph/graph_view.h"
#include "ui/logic/named_selection.h"
#include "ui/logic/wording.h"
#include "ui/state/exported_inputs.h"
#include "ui/style/theme.h"
#include "ui/window/notices.h"

namespace spanlight::ui {
namespace {

constexpr qsizetype kRecentFiles = 10;
constexpr int kTypingPauseMs = 400;
constexpr const char* kMissing = "missing_file";
constexpr const char* kLibraries = "libraries";
constexpr const char* kMachine = "machine";
constexpr const char* kRecovery = "recovery";

/// In the order of ColourBy. Times and errors are not kept, so neither is colouring by them.
constexpr std::array<std::string_view, 5> kColourings{"op", "device", "backend", "placement", "precision"};

/// Only the host can tell of its own files.
bool exists(const std::string& path) { return is_host_path(path) || QFileInfo::exists(to_qt(path)); }

bool names_host_paths(const ModelOptions& options) {
  return std::ranges::any_of(files_read(options), is_host_path, &NamedFile::path);
}

/// The user has spoken, so the workspace asks for nothing more.
Workspace confirmed_on(Workspace workspace, const WorkerMachine& machine) {
  workspace.options = on_machine(workspace.options, machine);
  workspace.unconfirmed_machine = {};
  return workspace;
}

std::string consent_text(const WorkerMachine& machine) {
  if (machine.launcher.empty())
    return cat("The workspace asks to run on ", machine.host,
               ". That logs in with your ssh, and copies the model there.");
  return cat("The workspace asks to run on ", machine.name(),
             ". That copies the model there, and runs this command",
             machine.host.empty() ? " here: " : " on the host: ", machine.launcher);
}

std::vector<PinnedRun> without_those_of(const Workspace& workspace, std::vector<PinnedRun> runs) {
  std::erase_if(runs, [&](const PinnedRun& run) {
    return std::ranges::any_of(workspace.pinned_runs, [&](const PinnedRun& held) {
      return held.report.runs_ms == run.report.runs_ms;
    });
  });
  return runs;
}

double seconds_of(const std::optional<TuneReport>& tuning) { return tuning ? tuning->seconds : 0; }

void remember(const QString& path) {
  QStringList recent = WorkspaceKeeper::recent_files();
  recent.removeAll(QFileInfo(path).absoluteFilePath());
  recent.prepend(QFileInfo(path).absoluteFilePath());
  QSettings().setValue("recent", recent.mid(0, kRecentFiles));
}

}  // namespace

WorkspaceKeeper::Work WorkspaceKeeper::Work::of(const ModelOptions& options, int threads,
                                                const std::vector<PinnedRun>& runs) {
  Work work{options, threads};
  // Looking at another program of an archive is no work, and libraries are asked for again anyway.
  work.options.program.clear();
  work.options.op_libraries.clear();
  for (const PinnedRun& run : runs) work.runs.emplace_back(run.name, run.report.median_ms);
  return work;
}

WorkspaceKeeper::Work WorkspaceKeeper::Work::of(const Workspace& workspace) {
  Work work = of(workspace.options, workspace.threads, workspace.pinned_runs);
  work.tuning_seconds = seconds_of(workspace.tuning);
  work.notes = workspace.notes;
  return work;
}

WorkspaceKeeper::WorkspaceKeeper(Document& document, GraphView& graph, Notices& notices, QWidget* window)
    : QObject(window), document_(document), graph_(graph), notices_(notices), window_(window) {
  // An opening workspace sets its parts one by one, so the verdict waits until they are all in.
  connect(&document.rules, &RuleEditor::changed, this, &WorkspaceKeeper::note_change, Qt::QueuedConnection);
  connect(&document.results, &Results::pins_changed, this, &WorkspaceKeeper::note_change,
          Qt::QueuedConnection);
  connect(&document.tuning, &Tuning::changed, this, &WorkspaceKeeper::note_change, Qt::QueuedConnection);
  // The copy against a crash waits for a pause in the typing.
  auto* pause = new QTimer(this);
  pause->setSingleShot(true);
  pause->setInterval(kTypingPauseMs);
  connect(pause, &QTimer::timeout, this, &WorkspaceKeeper::note_change);
  connect(&document.notes, &Notes::changed, pause, qOverload<>(&QTimer::start));
  connect(&document.notes, &Notes::changed, this, &WorkspaceKeeper::changed, Qt::QueuedConnection);
}

QStringList WorkspaceKeeper::recent_files() {
  QStringList paths = QSettings().value("recent").toStringList();
  paths.removeIf([](const QString& path) { return !QFileInfo::exists(path); });
  return paths;
}

void WorkspaceKeeper::start(const WindowOptions& options) {
  offer_recovery();
  document_.jobs.move_to(machine_of(options.model));
  if (options.model.path.empty()) return document_.jobs.start_worker();
  if (options.workspace_path.empty()) return open_now(options.model);
  try {
    Workspace workspace = read_workspace(options.workspace_path);
    workspace.options = options.model;
    workspace.naming = options.naming;
    // What is typed wins, but the workspace's own host is no consent to its launcher.
    const WorkerMachine typed = machine_of(options.model);
    if (!typed.launcher.empty() || (!typed.host.empty() && typed.host != workspace.unconfirmed_machine.host))
      workspace.unconfirmed_machine = {};
    restore(workspace, to_qt(options.workspace_path), Work::of(workspace));
  } catch (const Error& error) {
    document_.feedback.report_failure(to_qt("Could not open " + base_name(options.workspace_path)),
                                      error.what());
  }
}

void WorkspaceKeeper::open(const QString& path) {
  confirm_opening(
      [this, path] { open_now(on_machine({.path = path.toStdString()}, document_.jobs.machine())); });
}

void WorkspaceKeeper::open_example(const std::string& name) {
  confirm_opening([this, name] { document_.model.open_example(name, [this] { begin_model(); }); });
}

void WorkspaceKeeper::import(const ExportRequest& request) {
  // Exporting the open model again is how it is brought up to date. The helper guards what it reads itself.
  const bool renews_model = file_stamp(request.output) == file_stamp(document_.model.options().path);
  try {
    if (!renews_model) document_.model.require_not_in_use({"the new model", request.output});
  } catch (const Error& error) {
    document_.feedback.report_failure(to_qt("Could not import " + request.spec), error.what());
    return;
  }
  confirm_opening([this, request] { document_.model.import(request, [this] { begin_model(); }); });
}

void WorkspaceKeeper::open_now(const ModelOptions& options) {
  for (const char* topic : {kMissing, kMachine}) notices_.withdraw(topic);
  try {
    if (is_workspace(options.path)) {
      Workspace workspace = read_workspace(options.path);
      workspace.options = on_machine(workspace.options, machine_of(options));
      return restore(workspace, to_qt(options.path), Work::of(workspace));
    }
  } catch (const Error& error) {
    document_.feedback.report_failure(to_qt("Could not open " + base_name(options.path)), error.what());
    return;
  }
  document_.model.open(with_exported_inputs(options), [this] { begin_model(); });
}

void WorkspaceKeeper::begin_model() {
  document_.model.set_workspace_path({});
  unconfirmed_libraries_.clear();
  document_.notes.set_all({});
  // The pinned runs stay, and those that were unsaved still are.
  auto saved_runs = std::move(saved_.runs);
  saved_ = Work::of(document_.model.options(), document_.model.threads(), {});
  saved_.runs = std::move(saved_runs);
  for (const char* topic : {kMissing, kMachine, kLibraries}) notices_.withdraw(topic);
  if (document_.model.has_own_folder()) remember(to_qt(document_.model.options().path));
  emit changed();
}

void WorkspaceKeeper::restore(const Workspace& workspace, const QString& path, const Work& saved,
                              const Then& then) {
  // The open model stays in use while the offer waits.
  const auto retry = [=, this, confirmed = work()](const Workspace& mended) {
    const Then proceed = [=, this] { restore(mended, path, saved, then); };
    work() == confirmed ? proceed() : confirm_leaving(proceed);
  };
  if (offer_missing_files(workspace, retry) || offer_machine(workspace, retry)) return;
  document_.model.open(workspace.options, [=, this] {
    // To open the same workspace again goes back to what it holds.
    const bool is_reverted = !path.isEmpty() && path == document_.model.workspace_path();
    const std::vector<PinnedRun> kept =
        is_reverted ? std::vector<PinnedRun>() : without_those_of(workspace, document_.results.pinned_runs());
    const auto kept_and_saved = saved_among(kept);
    Workspace with_kept = workspace;
    with_kept.pinned_runs.insert(with_kept.pinned_runs.end(), kept.begin(), kept.end());
    begin_model();
    adopt(with_kept);
    document_.model.set_workspace_path(path);
    saved_ = saved;
    saved_.runs.insert(saved_.runs.end(), kept_and_saved.begin(), kept_and_saved.end());
    saved_.options = on_machine(saved.options, machine_of(workspace.options));
    if (!path.isEmpty()) remember(path);
    note_change();
    if (then) then();
  });
}

bool WorkspaceKeeper::offer_machine(const Workspace& workspace,
                                    const std::function<void(const Workspace&)>& retry) {
  const WorkerMachine asked = workspace.unconfirmed_machine;
  // The options have the machine that is in use, which the user has agreed to.
  if (asked.is_local() || asked == machine_of(workspace.options)) return false;
  std::vector<Offer> offers{{"Connect", [=] { retry(confirmed_on(workspace, asked)); }}};
  if (!names_host_paths(workspace.options)) {
    offers.push_back({"Open on This Machine", [=] { retry(confirmed_on(workspace, {})); }});
  }
  notices_.post(kMachine, to_qt(consent_text(asked)), offers);
  return true;
}

bool WorkspaceKeeper::offer_missing_files(const Workspace& workspace,
                                          const std::function<void(const Workspace&)>& retry) {
  notices_.withdraw(kMissing);
  const ModelOptions& options = workspace.options;
  if (!exists(options.path)) {
    const auto locate = [=, this] {
      ask_for_file(
          window_,
          {to_qt("Locate " + base_name(options.path)), QFileInfo(to_qt(options.path)).path(), kModelFilter},
          [=](const QString& found) {
            Workspace mended = workspace;
            mended.options.path = found.toStdString();
            for (PinnedRun& run : mended.pinned_runs) {
              if (run.options.path == workspace.options.path) run.options.path = mended.options.path;
            }
            retry(mended);
          });
    };
    notices_.post(kMissing, to_qt("The workspace's model is not at " + options.path + " any more."),
                  {{"Locate the Model…", locate}});
    return true;
  }
  Workspace without = workspace;
  std::vector<std::string> missing;
  for (std::string* path : {&without.options.inputs_path, &without.options.samples_path}) {
    if (!path->empty() && !exists(*path)) missing.push_back(std::exchange(*path, {}));
  }
  std::erase_if(without.options.input_files, [&](const std::string& input) {
    const std::string path = parse_input_file(input).path;
    const bool is_gone = !exists(path);
    if (is_gone) missing.push_back(path);
    return is_gone;
  });
  if (missing.empty()) return false;
  notices_.post(kMissing, to_qt("The workspace's inputs are not at " + join(missing, " and ") + " any more."),
                {{"Open Without Them", [=] { retry(without); }}});
  return true;
}

void WorkspaceKeeper::adopt(const Workspace& workspace) {
  document_.model.set_threads(workspace.threads);
  document_.results.set_pinned_runs(workspace.pinned_runs);
  document_.tuning.restore(workspace.tuning);
  if (workspace.torch_record) document_.results.set_torch_record(workspace.torch_record);
  document_.notes.set_all(workspace.notes);
  document_.appearance.set_naming(workspace.naming);
  const auto* colouring = std::ranges::find(kColourings, workspace.colour_by);
  if (colouring != kColourings.end())
    document_.appearance.set_colour_by(static_cast<ColourBy>(colouring - kColourings.begin()));
  if (std::ranges::count(document_.model.ir_stages(), workspace.stage, &StageSummary::name) > 0)
    document_.model.show_stage(workspace.stage);
  if (workspace.open_scopes) graph_.set_open_scopes(*workspace.open_scopes);
  document_.selection.select(selection_of(document_.model.info()->origins, workspace.selection));
  unconfirmed_libraries_ = workspace.unconfirmed_libraries;
  offer_libraries();
}

void WorkspaceKeeper::offer_libraries() {
  notices_.withdraw(kLibraries);
  std::vector<std::string> libraries = unconfirmed_libraries_;
  std::erase_if(libraries, [this](const std::string& library) {
    return std::ranges::count(document_.model.options().op_libraries, library) > 0;
  });
  if (libraries.empty()) return;
  const auto load = [this, libraries] {
    ModelOptions options = document_.model.wanted_options();
    options.op_libraries.insert(options.op_libraries.end(), libraries.begin(), libraries.end());
    document_.model.open(options, [this] { offer_libraries(); });
  };
  notices_.post(kLibraries,
                to_qt("The workspace asks for the ops of " + join(libraries, " and ") +
                      ". Loading a library runs its code."),
                {{"Load", load}});
}

void WorkspaceKeeper::offer_recovery() {
  notices_.withdraw(kRecovery);
  abandoned_ = RecoveryCopy::claim_abandoned();
  if (!abandoned_) return;
  const Then discard = [this] {
    if (abandoned_) abandoned_->discard();
    offer_recovery();
  };
  try {
    const Workspace workspace = abandoned_->read();
    const QString path = abandoned_->saved_path();
    const Then recover = [=, this] {
      confirm_leaving([=, this] { restore_unsaved(workspace, path, discard); });
    };
    const std::string place = path.isEmpty() ? "" : ", in " + base_name(path.toStdString());
    notices_.post(
        kRecovery,
        to_qt(cat("Spanlight ended with unsaved work on ", base_name(workspace.options.path), place, '.')),
        {{"Restore", recover}, {"Discard", discard}});
  } catch (const Error& error) {
    notices_.post(kRecovery, QString("Spanlight ended with unsaved work. ") + error.what(),
                  {{"Discard", discard}});
  }
}

void WorkspaceKeeper::restore_unsaved(const Workspace& workspace, QString path, const Then& then) {
  Work saved;
  try {
    if (!path.isEmpty()) {
      const Workspace last = read_workspace(path.toStdString());
      saved = Work::of(last);
    }
  } catch (const Error&) {
    // The workspace is gone, or another file has its name, which Save must not replace unasked.
    path.clear();
  }
  restore(workspace, path, saved, then);
}

ModelOptions WorkspaceKeeper::options_with_rules() const {
  return with_options_of(Affects::Lowering, document_.model.options(), document_.rules.current());
}

Workspace WorkspaceKeeper::workspace() const {
  const auto colouring = static_cast<size_t>(document_.appearance.colour_by());
  const TorchTimes* torch = document_.results.torch_times();
  return {.options = options_with_rules(),
          .unconfirmed_libraries = unconfirmed_libraries_,
          .threads = document_.model.threads(),
          .naming = document_.appearance.naming(),
          .stage = document_.model.wanted_stage(),
          .colour_by = std::string(colouring < kColourings.size() ? kColourings.at(colouring) : ""),
          .open_scopes = graph_.open_scopes(),
          .selection = names_of(document_.model.info()->origins, document_.selection.current()),
          .pinned_runs = document_.results.pinned_runs(),
          .tuning = document_.tuning.lasting_report(),
          .torch_record = torch != nullptr ? std::optional(torch->record) : std::nullopt,
          .notes = document_.notes.all()};
}

WorkspaceKeeper::Work WorkspaceKeeper::work() const {
  Work work = Work::of(options_with_rules(), document_.model.threads(), document_.results.pinned_runs());
  work.tuning_seconds = seconds_of(document_.tuning.lasting_report());
  work.notes = document_.notes.all();
  return work;
}

bool WorkspaceKeeper::has_unsaved_work() const { return document_.model.info() && work() != saved_; }

void WorkspaceKeeper::note_change() {
  emit changed();
  const std::optional<Work> unsaved = has_unsaved_work() ? std::optional(work()) : std::nullopt;
  if (is_closed_ || unsaved == copied_) return;
  copied_ = unsaved;
  if (!unsaved) return copy_.discard();
  try {
    copy_.write(workspace(), document_.model.workspace_path());
  } catch (const Error& error) {
    document_.feedback.report_failure("Could not keep a copy of the unsaved work against a crash",
                                      error.what());
  }
}

void WorkspaceKeeper::save(const Then& then) {
  const QString path = document_.model.workspace_path();
  path.isEmpty() ? save_as(then) : write(path, then);
}

void WorkspaceKeeper::save_as(const Then& then) {
  const QFileInfo model(to_qt(document_.model.options().path));
  const QDir folder = document_.model.has_own_folder() ? model.dir() : QDir::current();
  const QString extension = to_qt(std::string(kWorkspaceExtension));
  const QString& saved_path = document_.model.workspace_path();
  ask_for_file(
      window_,
      {"Save the Workspace",
       saved_path.isEmpty() ? folder.absoluteFilePath(model.completeBaseName() + extension) : saved_path,
       "Workspaces (*" + extension + ");;All files (*)", true},
      [this, then](const QString& path) { write(path, then); });
}

void WorkspaceKeeper::write(const QString& path, const Then& then) {
  try {
    const Workspace current = workspace();
    require_separate_outputs({{"the workspace", path.toStdString()}}, files_named(current));
    write_workspace(current, path.toStdString());
  } catch (const Error& error) {
    document_.feedback.report_failure("Could not save the workspace", error.what());
    return;
  }
  document_.model.set_workspace_path(path);
  saved_ = work();
  remember(path);
  note_change();
  const bool drops_search = document_.tuning.report() != nullptr && document_.tuning.is_outdated();
  document_.feedback.report_success("Saved " + QFileInfo(path).fileName() +
                                    (drops_search ? ", without the outdated search" : ""));
  if (then) then();
}

std::vector<std::pair<std::string, double>> WorkspaceKeeper::saved_among(
    const std::vector<PinnedRun>& runs) const {
  auto names = Work::of({}, 0, runs).runs;
  std::erase_if(names, [this](const auto& run) { return std::ranges::count(saved_.runs, run) == 0; });
  return names;
}

void WorkspaceKeeper::confirm_opening(const Then& then) {
  Work without_runs = work();
  without_runs.runs = saved_.runs;
  const bool loses_nothing = without_runs == saved_ && document_.model.workspace_path().isEmpty();
  loses_nothing ? then() : confirm_leaving(then);
}

void WorkspaceKeeper::confirm_leaving(const Then& then) {
  if (!has_unsaved_work()) return then();
  if (auto* earlier = window_->findChild<QMessageBox*>("unsaved"); earlier != nullptr && earlier->isVisible())
    return;
  auto* question = new QMessageBox(window_);
  question->setObjectName("unsaved");
  question->setAttribute(Qt::WA_DeleteOnClose);
  question->setWindowTitle("Unsaved Work");
  question->setTextFormat(Qt::PlainText);
  question->setText("Save the rules, inputs, notes and pinned runs for " + document_.model.file_name() +
                    " in a workspace?");
  question->setStandardButtons(QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel);
  question->setDefaultButton(QMessageBox::Save);
  question->button(QMessageBox::Discard)->setText("&Don't Save");
  connect(
      question, &QDialog::finished, this,
      [this, then](int answer) {
        if (answer == QMessageBox::Save) save(then);
        if (answer == QMessageBox::Discard) then();
      },
      Qt::QueuedConnection);
  question->open();
}

void WorkspaceKeeper::close() {
  is_closed_ = true;
  copy_.discard();
}

}  // namespace spanlight::ui
