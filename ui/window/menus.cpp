// The main window's commands: each has a menu entry, and the frequent ones are in the tool bar too.
#include <QMenuBar>
#include <QMessageBox>
#include <QThread>
#include <algorithm>

#include "core/support/text.h"
#include "ui/graph/export_dialog.h"
#include "ui/graph/graph_view.h"
#include "ui/graph/navigator.h"
#include "ui/graph/search_box.h"
#include "ui/panels/placement_menu.h"
#include "ui/logic/wording.h"
#include "ui/style/theme.h"
#include "ui/window/bars.h"
#include "ui/window/main_window.h"
#include "ui/window/session.h"
#include "ui/window/start_page.h"
#include "ui/window/workbench.h"

namespace spanlight::ui {
namespace {

constexpr const char* kMouseHelp =
    "<table cellspacing='6'>"
    "<tr><td>Click</td><td>Select an op, a layer or a kernel</td></tr>"
    "<tr><td>Double-click, or click the arrow</td><td>Open or close a box</td></tr>"
    "<tr><td>Right-click</td><td>Place a layer on a device or backend</td></tr>"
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
    "it "
    "came from.</p><p>Built with Qt, LibTorch, LLVM, Graphviz and QCustomPlot.</p>";

}  // namespace

QAction* MainWindow::add_command(QMenu* menu, const QString& text, const QKeySequence& keys,
                                 std::function<void()> act, Condition is_possible) {
  auto* action = new QAction(text, this);
  action->setObjectName(QString(text).remove('&').remove(u'…'));
  action->setShortcut(keys);
  action->setIconVisibleInMenu(false);
  if (!keys.isEmpty())
    action->setToolTip(action->objectName() + " (" + keys.toString(QKeySequence::NativeText) + ')');
  connect(action, &QAction::triggered, this, std::move(act));
  if (is_possible)
    refreshers_.emplace_back([action, holds = std::move(is_possible)] { action->setEnabled(holds()); });
  menu->addAction(action);
  return action;
}

void MainWindow::add_switch(QMenu* menu, const QString& text, std::function<void(bool)> set, Condition is_on,
                            Condition is_possible) {
  QAction* action = add_command(
      menu, text, {},
      [this, turn = std::move(set), is_on] {
        turn(!is_on());
        refresh_commands();
      },
      std::move(is_possible));
  action->setCheckable(true);
  refreshers_.emplace_back([action, holds = std::move(is_on)] { action->setChecked(holds()); });
}

QAction* MainWindow::command(const QString& name) const {
  return findChild<QAction*>(name, Qt::FindDirectChildrenOnly);
}

void MainWindow::add_file_menu() {
  QMenu* menu = menu_bar_->addMenu("&File");
  add_command(menu, "&Open…", QKeySequence::Open, [this] { choose_file(); });
  QMenu* recent = menu->addMenu("Open &Recent");
  connect(menu, &QMenu::aboutToShow, this, [this, recent] {
    recent->clear();
    for (const QString& path : Session::recent_files())
      recent->addAction(QString(path).replace('&', "&&"), this, [this, path] { session_->open(path); });
    recent->setEnabled(!recent->isEmpty());
  });
  QMenu* examples = menu->addMenu("Open &Example");
  for (const Example& example : kExamples) {
    add_command(examples, QString(example.title) + " (random weights)", {},
                [this, example] { session_->open_example(example.name); });
  }
  add_command(menu, "&Import…", {"Ctrl+I"}, [this] { import_model(); });
  const Condition has_model = [this] { return document_.model() != nullptr; };
  add_command(menu, "Re&load", {"F5"}, [this] { reopen([](ModelOptions&) {}); }, has_model);
  menu->addSeparator();
  add_command(menu, "&Save Workspace", QKeySequence::Save, [this] { session_->save(); }, has_model);
  add_command(menu, "Save Workspace &As…", {"Ctrl+Shift+S"}, [this] { session_->save_as(); }, has_model);
  menu->addSeparator();
  add_command(
      menu, "Export &Graph…", {"Ctrl+P"}, [this] { ask_to_export(workbench_->front_graph(), this); },
      [this] { return document_.stage() != nullptr; });
  menu->addActions(workbench_->actions_of(Workbench::kKernel));
  menu->addActions(workbench_->actions_of(Workbench::kTensor));
  menu->addSeparator();
  add_command(menu, "&Quit", {"Ctrl+Q"}, [this] { close(); });
}

void MainWindow::add_edit_menu() {
  QMenu* menu = menu_bar_->addMenu("&Edit");
  add_command(
      menu, "&Undo Rule Change", QKeySequence::Undo, [this] { document_.undo_rules(); },
      [this] { return document_.rules().can_undo(); });
  add_command(
      menu, "&Redo Rule Change", {"Ctrl+Shift+Z"}, [this] { document_.redo_rules(); },
      [this] { return document_.rules().can_redo(); });
  menu->addSeparator();
  const Condition has_ir = [this] { return !document_.ir_stages().empty(); };
  QAction* place = menu->addMenu(new PlacementMenu(document_, menu));
  place->setText("&Place Selection");
  refreshers_.emplace_back([place, has_ir] { place->setEnabled(has_ir()); });
  add_command(
      menu, "Rules and &Offloads", {"Ctrl+L"}, [this] { workbench_->show_result(Workbench::kOffloads); },
      has_ir);
}

void MainWindow::add_model_menu() {
  QMenu* menu = menu_bar_->addMenu("&Model");
  const Condition has_graph = [this] { return document_.stage() != nullptr; };
  add_command(menu, "&Inputs…", {"Ctrl+U"}, [this] { apply_remedy(Remedy::GiveShapes); }, has_graph);
  add_switch(
      menu, "Treat as &Eval",
      [this](bool on) { reopen([on](ModelOptions& options) { options.treat_as_eval = on; }); },
      [this] { return document_.options().treat_as_eval; }, has_graph);
  add_command(menu, "&Load Op Library…", {}, [this] { apply_remedy(Remedy::LoadOps); }, has_graph);
  QMenu* levels = menu->addMenu("&Optimization");
  for (const auto& [level, text] : {std::pair{0, "-O&0: Only Lower"},
                                    {1, "-O&1: Also Simplify, Fold and Fuse"},
                                    {2, "-O&2: Also Rewrite Arithmetic"}}) {
    const auto set = [this, chosen = level](bool /*on*/) {
      Rules rules = document_.rules().current();
      rules.optimization = chosen;
      document_.set_rules(rules);
    };
    add_switch(
        levels, text, set,
        [this, chosen = level] { return document_.rules().current().optimization == chosen; },
        [this] { return !document_.ir_stages().empty(); });
  }
  programs_ = new Choice(menu->addMenu("&Program"), [this](int index) {
    reopen([&](ModelOptions& options) {
      options.program = document_.model()->programs.at(index);
      options.shapes.clear();
      options.inputs_path.clear();
      options.input_files.clear();
    });
  });
  programs_->setObjectName("programs");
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
      menu, "Name Spans by &Op",
      [this](bool on) { document_.set_naming({on, document_.naming().parser_friendly}); },
      [this] { return document_.naming().by_op; });
  add_switch(
      menu, "Parser-Friendly Names",
      [this](bool on) { document_.set_naming({document_.naming().by_op, on}); },
      [this] { return document_.naming().parser_friendly; });
  add_switch(menu, "&Dark Theme", [this](bool on) { set_dark(on); }, [] { return theme().is_dark; });
}

void MainWindow::add_panel_commands(QMenu* menu) {
  for (const auto& [tab, text] : {std::pair{Workbench::kGraph, "&Graph"},
                                  {Workbench::kText, "IR &Text"},
                                  {Workbench::kSource, "Source Grap&h"},
                                  {Workbench::kPython, "P&ython"},
                                  {Workbench::kKernel, "&Kernel"}}) {
    add_command(
        menu, text, {QString("Ctrl+%1").arg(tab + 1)}, [this, shown = tab] { workbench_->show_tab(shown); },
        [this, shown = tab] { return workbench_->has_tab(shown); });
  }
  QMenu* panels = menu->addMenu("Pane&ls");
  for (const auto& [result, text] : {std::pair{Workbench::kProfile, "&Profile Tab"},
                                     {Workbench::kOffloads, "&Offloads Tab"},
                                     {Workbench::kPasses, "Pa&sses Tab"},
                                     {Workbench::kAccuracy, "&Accuracy Tab"},
                                     {Workbench::kTensor, "&Tensor Tab"},
                                     {Workbench::kProblems, "Pro&blems Tab"}}) {
    add_command(
        panels, text, {QString("Alt+%1").arg(result + 1)},
        [this, shown = result] { workbench_->show_result(shown); },
        [this, shown = result] { return workbench_->has_result(shown); });
  }
  panels->addSeparator();
  const Condition has_model = [this] { return document_.model() != nullptr; };
  add_command(panels, "&Next Panel", {"F6"}, [this] { workbench_->focus_next_panel(1); }, has_model);
  add_command(
      panels, "Pre&vious Panel", {"Shift+F6"}, [this] { workbench_->focus_next_panel(-1); }, has_model);
  panels->addAction(workbench_->enlarge_switch());
  refreshers_.emplace_back([this, has_model] { workbench_->enlarge_switch()->setEnabled(has_model()); });
  panels->addSeparator();
  panels->addActions(workbench_->dock_switches());
}

int MainWindow::stage_index() const {
  const auto& stages = document_.ir_stages();
  return static_cast<int>(std::ranges::find(stages, document_.wanted_stage(), &StageSummary::name) -
                          stages.begin());
}

void MainWindow::add_stage_commands(QMenu* menu) {
  const auto show = [this](int index) { document_.show_stage(document_.ir_stages().at(index).name); };
  stages_ = new Choice(menu->addMenu("&Stage"), show);
  stages_->setObjectName("stages");
  add_command(
      menu, "&Previous Stage", {"Ctrl+["}, [this, show] { show(stage_index() - 1); },
      [this] { return stage_index() > 0; });
  add_command(
      menu, "&Next Stage", {"Ctrl+]"}, [this, show] { show(stage_index() + 1); },
      [this] { return stage_index() + 1 < std::ssize(document_.ir_stages()); });
}

void MainWindow::add_graph_commands(QMenu* menu) {
  colourings_ = new Choice(menu->addMenu("&Colour By"),
                           [this](int index) { document_.set_colour_by(static_cast<ColourBy>(index)); });
  colourings_->setObjectName("colourings");
  const auto add = [&](const QString& text, const QKeySequence& keys, void (*act)(GraphView&)) {
    const auto on_graph = [this, act] {
      if (GraphView* graph = workbench_->graph()) act(*graph);
    };
    return add_command(menu, text, keys, on_graph, [this] { return document_.stage() != nullptr; });
  };
  add("Zoom &In", {}, [](GraphView& graph) {
    graph.zoom_by(Canvas::kZoomStep);
  })->setShortcuts({QKeySequence::ZoomIn, {"Ctrl+="}});
  add("Zoom O&ut", QKeySequence::ZoomOut, [](GraphView& graph) { graph.zoom_by(1 / Canvas::kZoomStep); });
  add("Fit", {"Ctrl+0"}, [](GraphView& graph) { graph.fit(); });
  add("Open &All Boxes", {"Ctrl+E"}, [](GraphView& graph) { graph.open_all(); });
  add("&Reset Boxes", {"Ctrl+Shift+E"}, [](GraphView& graph) { graph.reset_boxes(); });
}

void MainWindow::add_go_menu() {
  QMenu* menu = menu_bar_->addMenu("&Go");
  search_ = new SearchBox(document_);
  menu->addActions(search_->commands());
  const Condition has_model = [this] { return document_.model() != nullptr; };
  add_command(menu, "Find &Layer", QKeySequence::Find, [this] { workbench_->find_layer(); }, has_model);
  add_command(menu, "Cl&ear Selection", {"Esc"}, [this] { document_.select({}); }, has_model);
  menu->addSeparator();
  menu->addActions((new Navigator(document_, [this] { return workbench_->graph(); }, this))->commands());
}

void MainWindow::add_run_menu() {
  QMenu* menu = menu_bar_->addMenu("&Run");
  const Condition can_run = [this] { return document_.can_run(); };
  add_command(menu, "&Run", {"Ctrl+R"}, [this] { document_.run(false); }, can_run);
  add_command(menu, "&Profile", {"Ctrl+Shift+R"}, [this] { document_.run(true); }, can_run);
  add_command(menu, "&Verify", {"Ctrl+T"}, [this] { document_.verify(); }, can_run);
  add_command(
      menu, "&Stop", {"Ctrl+."}, [this] { document_.stop(); },
      [this] { return document_.activity() != nullptr; });
  menu->addSeparator();
  QMenu* threads = menu->addMenu("&Threads");
  for (int count = 0; count <= QThread::idealThreadCount(); count = std::max(1, 2 * count)) {
    add_switch(
        threads, count == 0 ? "Automatic" : to_qt(plural(count, "Thread")),
        [this, count](bool /*on*/) { document_.set_threads(count); },
        [this, count] { return document_.threads() == count; });
  }
  menu->addSeparator();
  menu->addActions(workbench_->actions_of(Workbench::kProfile));
}

void MainWindow::add_help_menu() {
  QMenu* menu = menu_bar_->addMenu("&Help");
  add_command(menu, "&Mouse and Keys", {"F1"},
              [this] { QMessageBox::about(this, "Mouse and Keys", kMouseHelp); });
  add_command(menu, "&About Spanlight", {}, [this] { QMessageBox::about(this, "About Spanlight", kAbout); });
}

}  // namespace spanlight::ui
