// The main window's commands: each has a menu entry, and the frequent ones are in the tool bar too.
#include <QMenuBar>
#include <QMessageBox>
#include <QThread>
#include <algorithm>
#include <tuple>

#include "core/support/text.h"
#include "ui/dialogs/dialogs.h"
#include "ui/graph/export_dialog.h"
#include "ui/graph/graph_view.h"
#include "ui/graph/navigator.h"
#include "ui/graph/search_box.h"
#include "ui/logic/wording.h"
#include "ui/panels/placement_menu.h"
#include "ui/panels/unsteady_notice.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"
#include "ui/window/bars.h"
#include "ui/window/extract_action.h"
#include "ui/window/host_menu.h"
#include "ui/window/main_window.h"
#include "ui/window/record_actions.h"
#include "ui/window/report_export.h"
#include "ui/window/start_page.h"
#include "ui/window/workbench.h"
#include "ui/window/workspace_keeper.h"

namespace spanlight::ui {
namespace {

constexpr const char* kMouseHelp =
    "<table cellspacing='6'>"
    "<tr><td>Click</td><td>Select an op, a layer or a kernel</td></tr>"
    "<tr><td>Double-click, or click the arrow</td><td>Open or close a box</td></tr>"
    "<tr><td>Right-click</td><td>Copy a layer's name; extract it; choose its device, backend or "
    "precision</td></tr>"
    "<tr><td>Arrow keys, Home, End</td><td>Go from op to op in the graph</td></tr>"
    "<tr><td>Return, Backspace</td><td>Open or close the selected box; go to the box around</td></tr>"
    "<tr><td>Drag, wheel, Shift + arrow keys</td><td>Move the graph</td></tr>"
    "<tr><td>Ctrl + wheel</td><td>Zoom at the pointer</td></tr>"
    "<tr><td>Ctrl + click in Scopes</td><td>Select several layers</td></tr>"
    "<tr><td>F6, Shift + F6</td><td>Take the keyboard from panel to panel</td></tr>"
    "<tr><td>Space in Passes</td><td>Turn a pass off or on</td></tr>"
    "</table>";

constexpr const char* kAbout =
    "<h3>Spanlight</h3><p>A compiler for PyTorch models with a window on it: every op keeps the layers that "
    "it came from.</p><p>Built with Qt, LibTorch, LLVM, Graphviz and QCustomPlot.</p>";

}  // namespace

QAction* MainWindow::add_command(QMenu* menu, const QString& id, const QString& text,
                                 const QKeySequence& keys, std::function<void()> act, Condition is_possible) {
  QAction* action = make_action(id, text, keys, this, std::move(act));
  action->setIconText(QString(text).remove('&').remove(u'…'));
  if (!keys.isEmpty())
    action->setToolTip(action->iconText() + " (" + keys.toString(QKeySequence::NativeText) + ')');
  if (is_possible)
    refreshers_.emplace_back([action, holds = std::move(is_possible)] { action->setEnabled(holds()); });
  menu->addAction(action);
  return action;
}

void MainWindow::add_switch(QMenu* menu, const QString& id, const QString& text,
                            std::function<void(bool)> set, Condition is_on, Condition is_possible) {
  QAction* action = add_command(
      menu, id, text, {},
      [this, turn = std::move(set), is_on] {
        turn(!is_on());
        refresh_commands();
      },
      std::move(is_possible));
  action->setCheckable(true);
  refreshers_.emplace_back([action, holds = std::move(is_on)] { action->setChecked(holds()); });
}

QAction* MainWindow::command(const QString& id) const {
  return findChild<QAction*>(id, Qt::FindDirectChildrenOnly);
}

void MainWindow::add_file_menu() {
  QMenu* menu = menu_bar_->addMenu("&File");
  add_command(menu, "file.open", "&Open…", QKeySequence::Open, [this] { choose_file(); });
  add_command(
      menu, "file.open_on_host", "Open on the &Host…", {},
      [this] {
        ask_for_host_path(this, document_.jobs.machine(),
                          [this](const QString& path) { keeper_->open(path); });
      },
      [this] { return !document_.jobs.machine().is_local(); });
  QMenu* recent = menu->addMenu("Open &Recent");
  connect(menu, &QMenu::aboutToShow, this, [this, recent] {
    recent->clear();
    for (const QString& path : WorkspaceKeeper::recent_files())
      recent->addAction(QString(path).replace('&', "&&"), this, [this, path] { keeper_->open(path); });
    recent->setEnabled(!recent->isEmpty());
  });
  QMenu* examples = menu->addMenu("Open &Example");
  for (const Example& example : kExamples) {
    add_command(examples, QString("file.example.") + example.name,
                QString(example.title) + " (random weights)", {},
                [this, example] { keeper_->open_example(example.name); });
  }
  add_command(menu, "file.import", "&Import…", {"Ctrl+I"}, [this] { import_model(); });
  const Condition has_model = [this] { return document_.model.info() != nullptr; };
  add_command(menu, "file.reload", "Re&load", {"F5"}, [this] { reopen([](ModelOptions&) {}); }, has_model);
  menu->addSeparator();
  add_command(
      menu, "file.save", "&Save Workspace", QKeySequence::Save, [this] { keeper_->save(); }, has_model);
  add_command(
      menu, "file.save_as", "Save Workspace &As…", {"Ctrl+Shift+S"}, [this] { keeper_->save_as(); },
      has_model);
  menu->addSeparator();
  add_command(
      menu, "file.export_graph", "Export &Graph…", {"Ctrl+P"},
      [this] { ask_to_export(workbench_->front_graph(), document_.model, document_.feedback, this); },
      [this] { return document_.model.stage() != nullptr; });
  add_command(
      menu, "file.export_report", "Export Re&port…", {"Ctrl+Shift+P"},
      [this] { ask_to_export_report(document_, *workbench_); }, has_model);
  menu->addAction(make_extract_action(document_, *notices_, *keeper_, this));
  workbench_->offer_on_right_click(command("file.extract"));
  menu->addActions(workbench_->actions_of(Workbench::kKernel));
  menu->addActions(workbench_->actions_of(Workbench::kTensor));
  menu->addSeparator();
  add_command(menu, "file.quit", "&Quit", {"Ctrl+Q"}, [this] { close(); });
}

void MainWindow::add_edit_menu() {
  QMenu* menu = menu_bar_->addMenu("&Edit");
  add_command(
      menu, "edit.undo", "&Undo Rule Change", QKeySequence::Undo, [this] { document_.rules.undo(); },
      [this] { return document_.rules.can_undo(); });
  add_command(
      menu, "edit.redo", "&Redo Rule Change", {"Ctrl+Shift+Z"}, [this] { document_.rules.redo(); },
      [this] { return document_.rules.can_redo(); });
  menu->addSeparator();
  menu->addAction(workbench_->copy_name_action());
  workbench_->offer_on_right_click(add_command(
      menu, "edit.note", "&Write a Note", {"Ctrl+M"}, [this] { workbench_->edit_note(); },
      [this] { return document_.model.info() != nullptr; }));
  const Condition has_ir = [this] { return !document_.model.ir_stages().empty(); };
  QAction* place = menu->addMenu(
      new PlacementMenu(document_.model, document_.rules, document_.selection, document_.catalog, menu));
  place->setObjectName("edit.place");
  place->setText("&Place or Set Precision");
  refreshers_.emplace_back([place, has_ir] { place->setEnabled(has_ir()); });
  add_command(
      menu, "edit.rules", "Rules and &Offloads", {"Ctrl+L"},
      [this] { workbench_->show_result(Workbench::kOffloads); }, has_ir);
}

void MainWindow::add_model_menu() {
  QMenu* menu = menu_bar_->addMenu("&Model");
  const Condition has_graph = [this] { return document_.model.stage() != nullptr; };
  add_command(
      menu, "model.inputs", "&Inputs…", {"Ctrl+U"}, [this] { apply_remedy(Remedy::GiveShapes); }, has_graph);
  add_switch(
      menu, "model.treat_as_eval", "Treat as &Eval",
      [this](bool on) { reopen([on](ModelOptions& options) { options.treat_as_eval = on; }); },
      [this] { return document_.model.options().treat_as_eval; }, has_graph);
  add_command(
      menu, "model.load_ops", "&Load Op Library…", {}, [this] { apply_remedy(Remedy::LoadOps); }, has_graph);
  QMenu* levels = menu->addMenu("&Optimization");
  for (const auto& [level, text] : {std::pair{0, "-O&0: Only Lower"},
                                    {1, "-O&1: Also Simplify, Fold and Fuse"},
                                    {2, "-O&2: Also Rewrite Arithmetic"}}) {
    const auto set = [this, chosen = level](bool /*on*/) {
      ModelOptions edited = document_.rules.current();
      edited.optimization = chosen;
      document_.rules.set(edited);
    };
    add_switch(
        levels, QString("model.level.%1").arg(level), text, set,
        [this, chosen = level] { return document_.rules.current().optimization == chosen; },
        [this] { return !document_.model.ir_stages().empty(); });
  }
  programs_ = new MenuComboBox(menu->addMenu("&Program"));
  connect(programs_, &QComboBox::activated, this, [this](int index) {
    reopen([&](ModelOptions& options) {
      options.program = document_.model.info()->programs.at(index);
      options.shapes.clear();
      options.inputs_path.clear();
      options.input_files.clear();
      options.samples_path.clear();
    });
  });
  programs_->setObjectName("programs");
  menu->addSeparator();
  menu->addActions(workbench_->actions_of(Workbench::kDiff));
}

void MainWindow::add_view_menu() {
  QMenu* menu = menu_bar_->addMenu("&View");
  add_panel_commands(menu);
  menu->addSeparator();
  add_stage_commands(menu);
  menu->addSeparator();
  add_graph_commands(menu);
  menu->addSeparator();
  add_switch(
      menu, "view.name_by_op", "Name Spans by &Op",
      [this](bool on) {
        document_.appearance.set_naming({on, document_.appearance.naming().parser_friendly});
      },
      [this] { return document_.appearance.naming().by_op; });
  add_switch(
      menu, "view.parser_friendly", "Parser-Friendly Names",
      [this](bool on) { document_.appearance.set_naming({document_.appearance.naming().by_op, on}); },
      [this] { return document_.appearance.naming().parser_friendly; });
  add_switch(
      menu, "view.dark", "&Dark Theme", [this](bool on) { set_dark(on); }, [] { return theme().is_dark; });
}

void MainWindow::add_panel_commands(QMenu* menu) {
  for (const auto& [tab, id, text] : {std::tuple{Workbench::kGraph, "view.graph", "&Graph"},
                                      {Workbench::kText, "view.text", "IR &Text"},
                                      {Workbench::kSource, "view.source", "Source Grap&h"},
                                      {Workbench::kPython, "view.python", "P&ython"},
                                      {Workbench::kKernel, "view.kernel", "&Kernel"},
                                      {Workbench::kSideBySide, "view.side_by_side", "Side &by Side"}}) {
    add_command(
        menu, id, text, {QString("Ctrl+%1").arg(tab + 1)},
        [this, shown = tab] { workbench_->show_tab(shown); },
        [this, shown = tab] { return workbench_->has_tab(shown); });
  }
  QMenu* panels = menu->addMenu("Pane&ls");
  for (const auto& [result, id, text] : {std::tuple{Workbench::kProfile, "view.profile", "&Profile Tab"},
                                         {Workbench::kOffloads, "view.offloads", "&Offloads Tab"},
                                         {Workbench::kPasses, "view.passes", "Pa&sses Tab"},
                                         {Workbench::kAccuracy, "view.accuracy", "&Accuracy Tab"},
                                         {Workbench::kTensor, "view.tensor", "&Tensor Tab"},
                                         {Workbench::kProblems, "view.problems", "Pro&blems Tab"},
                                         {Workbench::kDiff, "view.diff", "&Diff Tab"},
                                         {Workbench::kTune, "view.tune", "T&une Tab"},
                                         {Workbench::kScaling, "view.scaling", "S&caling Tab"}}) {
    add_command(
        panels, id, text, {QString("Alt+%1").arg(result + 1)},
        [this, shown = result] { workbench_->show_result(shown); },
        [this, shown = result] { return workbench_->has_result(shown); });
  }
  panels->addSeparator();
  const Condition has_model = [this] { return document_.model.info() != nullptr; };
  add_command(
      panels, "view.next_panel", "&Next Panel", {"F6"}, [this] { workbench_->focus_next_panel(1); },
      has_model);
  add_command(
      panels, "view.previous_panel", "Pre&vious Panel", {"Shift+F6"},
      [this] { workbench_->focus_next_panel(-1); }, has_model);
  panels->addAction(workbench_->enlarge_switch());
  refreshers_.emplace_back([this, has_model] { workbench_->enlarge_switch()->setEnabled(has_model()); });
  panels->addSeparator();
  panels->addActions(workbench_->dock_switches());
}

int MainWindow::stage_index() const {
  const auto& stages = document_.model.ir_stages();
  return static_cast<int>(std::ranges::find(stages, document_.model.wanted_stage(), &StageSummary::name) -
                          stages.begin());
}

void MainWindow::add_stage_commands(QMenu* menu) {
  const auto show = [this](int index) {
    document_.model.show_stage(document_.model.ir_stages().at(index).name);
  };
  stages_ = new MenuComboBox(menu->addMenu("&Stage"));
  connect(stages_, &QComboBox::activated, this, show);
  stages_->setObjectName("stages");
  add_command(
      menu, "view.previous_stage", "&Previous Stage", {"Ctrl+["}, [this, show] { show(stage_index() - 1); },
      [this] { return stage_index() > 0; });
  add_command(
      menu, "view.next_stage", "&Next Stage", {"Ctrl+]"}, [this, show] { show(stage_index() + 1); },
      [this] { return stage_index() + 1 < std::ssize(document_.model.ir_stages()); });
}

void MainWindow::add_graph_commands(QMenu* menu) {
  colourings_ = new MenuComboBox(menu->addMenu("&Colour By"));
  connect(colourings_, &QComboBox::activated, this,
          [this](int index) { document_.appearance.set_colour_by(static_cast<ColourBy>(index)); });
  colourings_->setObjectName("colourings");
  const auto add = [&](const char* id, const QString& text, const QKeySequence& keys,
                       void (*act)(GraphView&)) {
    const auto on_graph = [this, act] {
      for (GraphView* graph : workbench_->graphs_in_front()) act(*graph);
    };
    return add_command(menu, id, text, keys, on_graph, [this] { return document_.model.stage() != nullptr; });
  };
  add("view.zoom_in", "Zoom &In", {}, [](GraphView& graph) {
    graph.zoom_by(Canvas::kZoomStep);
  })->setShortcuts({QKeySequence::ZoomIn, {"Ctrl+="}});
  add("view.zoom_out", "Zoom O&ut", QKeySequence::ZoomOut,
      [](GraphView& graph) { graph.zoom_by(1 / Canvas::kZoomStep); });
  add("view.fit", "Fit", {"Ctrl+0"}, [](GraphView& graph) { graph.fit(); });
  add("view.open_boxes", "Open &All Boxes", {"Ctrl+E"}, [](GraphView& graph) { graph.open_all(); });
  add("view.reset_boxes", "&Reset Boxes", {"Ctrl+Shift+E"}, [](GraphView& graph) { graph.reset_boxes(); });
}

void MainWindow::add_go_menu() {
  QMenu* menu = menu_bar_->addMenu("&Go");
  search_ = new SearchBox(document_.model, document_.selection);
  menu->addActions(search_->commands());
  const Condition has_model = [this] { return document_.model.info() != nullptr; };
  add_command(
      menu, "go.find_layer", "Find &Layer", QKeySequence::Find, [this] { workbench_->find_layer(); },
      has_model);
  add_command(
      menu, "go.clear_selection", "Cl&ear Selection", {"Esc"}, [this] { document_.selection.select({}); },
      has_model);
  menu->addSeparator();
  const auto* navigator = new Navigator(
      document_.model, document_.selection, document_.appearance, document_.feedback,
      [this] { return workbench_->graph(); }, this);
  menu->addActions(navigator->commands());
}

void MainWindow::add_run_menu() {
  QMenu* menu = menu_bar_->addMenu("&Run");
  const Condition can_run = [this] { return document_.results.can_run(); };
  add_command(menu, "run.run", "&Run", {"Ctrl+R"}, [this] { document_.results.run(false); }, can_run);
  add_command(
      menu, "run.profile", "&Profile", {"Ctrl+Shift+R"}, [this] { document_.results.run(true); }, can_run);
  add_command(menu, "run.verify", "&Verify", {"Ctrl+T"}, [this] { document_.results.verify(); }, can_run);
  add_command(
      menu, "run.accuracy", "&Accuracy", {"Ctrl+Shift+T"}, [this] { document_.results.measure_accuracy(); },
      can_run);
  menu->addActions(workbench_->actions_of(Workbench::kAccuracy));
  add_command(
      menu, "run.tune", "T&une…", {}, [this] { workbench_->show_result(Workbench::kTune); },
      [this] { return workbench_->has_result(Workbench::kTune); });
  add_command(
      menu, "run.stop", "&Stop", {"Ctrl+."}, [this] { document_.jobs.stop(); },
      [this] { return document_.jobs.activity() != nullptr; });
  menu->addSeparator();
  menu->addActions(make_record_actions(document_, *notices_, this));
  menu->addSeparator();
  hosts_ = new HostMenu(document_.model, document_.jobs, document_.feedback, this);
  menu->addMenu(hosts_);
  hosts_->add_last(command("file.open_on_host"));
  add_thread_commands(menu->addMenu("&Threads"));
  QMenu* lengths = menu->addMenu("&Measure For");
  for (const int seconds : kMeasuringSeconds) {
    add_switch(
        lengths, QString("run.seconds.%1").arg(seconds), to_qt(plural(seconds, "Second")),
        [this, seconds](bool /*on*/) { document_.results.set_seconds(seconds); },
        [this, seconds] { return document_.results.seconds() == seconds; });
  }
  menu->addSeparator();
  menu->addActions(workbench_->actions_of(Workbench::kProfile));
  menu->addActions(workbench_->actions_of(Workbench::kTune));
}

/// The counts go up to the cores of the machine in use, which a host tells with its devices.
void MainWindow::add_thread_commands(QMenu* menu) {
  constexpr int kMostThreads = 1024;
  const auto cores = [this] {
    if (document_.jobs.machine().is_local()) return QThread::idealThreadCount();
    return document_.catalog.answer() != nullptr ? document_.catalog.answer()->threads : 0;
  };
  connect(menu, &QMenu::aboutToShow, this, [this] {
    if (!document_.jobs.machine().is_local()) document_.catalog.fetch();
  });
  for (int count = 0; count <= kMostThreads; count = std::max(1, 2 * count)) {
    const QString id = QString("run.threads.%1").arg(count);
    add_switch(
        menu, id, count == 0 ? "Automatic" : to_qt(plural(count, "Thread")),
        [this, count](bool /*on*/) { document_.model.set_threads(count); },
        [this, count] { return document_.model.threads() == count; });
    refreshers_.emplace_back([action = command(id), cores, count] {
      action->setVisible(count <= cores() || action->isChecked());
    });
  }
}

void MainWindow::add_help_menu() {
  QMenu* menu = menu_bar_->addMenu("&Help");
  add_command(menu, "help.keys", "&Mouse and Keys", {"F1"},
              [this] { QMessageBox::about(this, "Mouse and Keys", kMouseHelp); });
  add_command(menu, "help.about", "&About Spanlight", {},
              [this] { QMessageBox::about(this, "About Spanlight", kAbout); });
}

}  // namespace spanlight::ui
