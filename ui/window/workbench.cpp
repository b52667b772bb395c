#include "ui/window/workbench.h"

#include <QApplication>
#include <QDockWidget>
#include <QHBoxLayout>
#include <QPushButton>
#include <QStackedWidget>
#include <QTabWidget>
#include <QToolButton>
#include <algorithm>
#include <utility>

#include "ui/graph/graph_view.h"
#include "ui/graph/side_by_side.h"
#include "ui/logic/problem_listing.h"
#include "ui/panels/accuracy_panel.h"
#include "ui/panels/copy_name.h"
#include "ui/panels/diff_panel.h"
#include "ui/panels/fate_card.h"
#include "ui/panels/kernel_panel.h"
#include "ui/panels/node_panel.h"
#include "ui/panels/note_editor.h"
#include "ui/panels/offloads_panel.h"
#include "ui/panels/passes_panel.h"
#include "ui/panels/placement_menu.h"
#include "ui/panels/problems_panel.h"
#include "ui/panels/profile_panel.h"
#include "ui/panels/python_panel.h"
#include "ui/panels/scaling_panel.h"
#include "ui/panels/scope_panel.h"
#include "ui/panels/tensor_panel.h"
#include "ui/panels/text_panel.h"
#include "ui/panels/tune_panel.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

/// Until there is something to show, the results leave the height to the graph.
constexpr int kIdleResultsHeight = 104;

/// Where a panel names no part for the keyboard, its first list or table takes it, or else its first field.
void focus_within(QWidget& panel) {
  if (panel.focusProxy() != nullptr || panel.focusPolicy() != Qt::NoFocus) return panel.setFocus();
  QList<QWidget*> parts = panel.findChildren<QWidget*>();
  parts.removeIf([](const QWidget* part) {
    return !part->isVisible() || !part->isEnabled() || (part->focusPolicy() & Qt::TabFocus) == 0;
  });
  const auto list =
      std::ranges::find_if(parts, [](const QWidget* part) { return part->inherits("QAbstractItemView"); });
  if (!parts.isEmpty()) (list != parts.end() ? *list : parts.front())->setFocus();
}

}  // namespace

Workbench::Workbench(Document& document)
    : document_(document),
      pass_log_(document.model),
      middle_(new QStackedWidget),
      tabs_(named(new QTabWidget, "views")),
      no_graph_(plain_label()),
      results_(named(new QTabWidget, "results")),
      scopes_(new ScopePanel(document.model, document.footprint, document.results, document.selection,
                             document.appearance)),
      placement_(
          named(new PlacementMenu(document.model, document.rules, document.selection, document.catalog, this),
                "placement")),
      copy_name_(make_copy_name_action(document.model, document.selection, document.feedback, this)),
      enlarge_(named(new QAction(icon("enlarge"), "&Enlarge Results", this), "view.enlarge_results")) {
  setWindowFlags(Qt::Widget);
  add_views();
  middle_->addWidget(tabs_);
  middle_->addWidget(make_no_graph_page());
  setCentralWidget(middle_);

  add_results();
  add_dock("view.dock.scopes", "Scopes", scopes_, Qt::LeftDockWidgetArea);
  add_dock("view.dock.node", "Node", make_node_side(), Qt::RightDockWidgetArea);
  // Its tabs are title enough.
  add_dock("view.dock.results", "Results", results_, Qt::BottomDockWidgetArea)
      ->setTitleBarWidget(new QWidget);
  offer_on_right_click(copy_name_);
  connect(&document.notes, &Notes::changed, this, [this] { scopes_->show_notes(document_.notes.all()); });
  offer_placement(scopes_);
  offer_placement(results_->widget(kDiff));
  offer_placement(tabs_->widget(kSideBySide));
  for (const Tab tab : {kGraph, kSource}) {
    offer_placement(tabs_->widget(tab));
    tabs_->widget(tab)->setContextMenuPolicy(Qt::CustomContextMenu);
  }

  connect(&document.model, &OpenModel::changed, this, &Workbench::show_model);
  connect(&document.diff, &ModelDiff::changed, this, &Workbench::follow_diff);
  connect(&document.diff, &ModelDiff::compared, this, [this] {
    raise_result(kDiff);
    if (has_tab(kSideBySide)) tabs_->setCurrentIndex(kSideBySide);
  });
  connect(&document.results, &Results::times_changed, this, [this] {
    if (!document_.results.last_run()->kernels.empty()) raise_result(kProfile);
  });
  connect(&document.results, &Results::verification_changed, this, [this] { raise_result(kAccuracy); });
  connect(&document.results, &Results::accuracy_changed, this, [this] { raise_result(kAccuracy); });
}

void Workbench::add_views() {
  const auto make_graph = [this](GraphView::Subject subject, const char* name) {
    return named(new GraphView(document_.model, document_.results, document_.selection, document_.appearance,
                               layouts_, subject),
                 name);
  };
  tabs_->addTab(make_graph(GraphView::Subject::CurrentStage, "graph"), "Graph");
  tabs_->addTab(named(new TextPanel(document_.model, document_.selection, document_.appearance), "text"),
                "IR text");
  tabs_->addTab(make_graph(GraphView::Subject::SourceStage, "source"), "Source graph");
  tabs_->addTab(new PythonPanel(document_.model, document_.results, document_.selection), "Python");
  tabs_->addTab(new KernelPanel(document_.model, document_.results, document_.selection, document_.appearance,
                                document_.jobs, document_.feedback),
                "Kernel");
  tabs_->addTab(new SideBySide(document_.diff, layouts_), "Side by side");
  tabs_->setTabVisible(kSideBySide, false);
  tabs_->setCornerWidget(make_view_buttons());
}

void Workbench::add_results() {
  auto* profile = new ProfilePanel(document_.model, document_.rules, document_.results, document_.selection,
                                   document_.appearance, document_.feedback);
  connect(profile, &ProfilePanel::kernel_requested, this, [this] { show_tab(kKernel); });
  results_->addTab(profile, "Profile");
  results_->addTab(
      new OffloadsPanel(document_.model, document_.footprint, document_.rules, document_.selection,
                        document_.appearance, document_.catalog, document_.feedback),
      "Offloads");
  results_->addTab(new PassesPanel(document_.model, document_.rules, document_.selection,
                                   document_.appearance, document_.jobs, pass_log_),
                   "Passes");
  results_->addTab(new AccuracyPanel(document_.model, document_.rules, document_.results, document_.selection,
                                     document_.appearance, document_.feedback),
                   "Accuracy");
  results_->addTab(new TensorPanel(document_.model, document_.results, document_.selection,
                                   document_.appearance, document_.feedback),
                   "Tensor");
  auto* problems = new ProblemsPanel(document_.model, document_.selection, document_.appearance);
  connect(problems, &ProblemsPanel::remedy_requested, this, &Workbench::remedy_requested);
  results_->addTab(problems, "Problems");
  results_->addTab(new DiffPanel(document_.model, document_.diff), "Diff");
  auto* tune = new TunePanel(document_.model, document_.tuning, document_.rules, document_.results,
                             document_.jobs, document_.selection, document_.feedback);
  connect(tune, &TunePanel::samples_requested, this, [this] { emit remedy_requested(Remedy::GiveShapes); });
  results_->addTab(tune, "Tune");
  results_->addTab(new ScalingPanel(document_.model, document_.rules, document_.results, document_.selection,
                                    document_.jobs, document_.feedback),
                   "Scaling");
  results_->setMinimumHeight(kIdleResultsHeight);
  connect(results_, &QTabWidget::currentChanged, this, [this](int result) {
    if (result != kProfile) make_room_for_results();
  });
  enlarge_->setCheckable(true);
  enlarge_->setIconVisibleInMenu(false);
  enlarge_->setShortcut({"Ctrl+J"});
  enlarge_->setToolTip("Enlarge the results (Ctrl+J)");
  connect(enlarge_, &QAction::toggled, this, &Workbench::enlarge_results);
  auto* button = new QToolButton;
  button->setDefaultAction(enlarge_);
  results_->setCornerWidget(button);
}

QWidget* Workbench::make_node_side() {
  auto* side = new QWidget;
  auto* node = named(
      new NodePanel(document_.model, document_.results, document_.selection, document_.appearance), "node");
  auto* layout = new QVBoxLayout(side);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  auto* fate = new FateCard(document_.model, document_.selection, document_.appearance, pass_log_);
  connect(fate, &FateCard::passes_requested, this, [this] { show_result(kPasses); });
  layout->addWidget(fate);
  layout->addWidget(node, 1);
  note_ = new NoteEditor(document_.model, document_.selection, document_.notes);
  layout->addWidget(note_);
  side->setFocusProxy(node);
  return side;
}

void Workbench::showEvent(QShowEvent* event) {
  QMainWindow::showEvent(event);
  if (!first_state_) return;
  resize(parentWidget()->size());
  layout()->activate();
  if (!restoreState(*std::exchange(first_state_, std::nullopt))) {
    resizeDocks({docks_[0], docks_[1]},
                {std::min(width() * 33 / 100, 480), std::min(width() * 21 / 100, 330)}, Qt::Horizontal);
    resizeDocks({docks_[2]}, {kIdleResultsHeight}, Qt::Vertical);
  }
  layout()->activate();
  if (results_->currentIndex() != kProfile) make_room_for_results();
  tabs_->currentWidget()->setFocus();
}

void Workbench::offer_on_right_click(QAction* action) { placement_->add_first_action(action); }

void Workbench::offer_placement(QWidget* view) {
  connect(view, &QWidget::customContextMenuRequested, this,
          [this, view](QPoint position) { placement_->popup(view->mapToGlobal(position)); });
}

QDockWidget* Workbench::add_dock(const char* id, const QString& title, QWidget* content,
                                 Qt::DockWidgetArea area) {
  auto* dock = new QDockWidget(title);
  dock->setObjectName(title);
  dock->toggleViewAction()->setObjectName(id);
  dock->setFeatures(QDockWidget::DockWidgetMovable | QDockWidget::DockWidgetClosable);
  dock->setWidget(content);
  addDockWidget(area, dock);
  docks_.push_back(dock);
  return dock;
}

QWidget* Workbench::make_view_buttons() {
  auto* buttons = new QWidget;
  auto* layout = new QHBoxLayout(buttons);
  layout->setContentsMargins(0, 0, 6, 2);
  layout->setSpacing(0);
  const auto add = [&](const char* picture, const char* tip, void (*act)(GraphView&)) {
    auto* button = new QToolButton;
    button->setIcon(icon(picture));
    button->setToolTip(tip);
    connect(button, &QToolButton::clicked, this, [this, act] {
      for (GraphView* view : graphs_in_front()) act(*view);
    });
    layout->addWidget(button);
  };
  add("zoom_out", "Zoom out", [](GraphView& view) { view.zoom_by(1 / Canvas::kZoomStep); });
  add("zoom_in", "Zoom in", [](GraphView& view) { view.zoom_by(Canvas::kZoomStep); });
  add("fit", "Fit the graph", [](GraphView& view) { view.fit(); });
  connect(tabs_, &QTabWidget::currentChanged, buttons,
          [this, buttons] { buttons->setEnabled(graph() != nullptr); });
  return buttons;
}

QWidget* Workbench::make_no_graph_page() {
  auto* page = new QWidget;
  QLabel* title = plain_label("This file holds no graph");
  title->setFont(text_font(19, QFont::Medium));
  no_graph_->setObjectName("no_graph");
  no_graph_->setWordWrap(true);
  no_graph_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  auto* button = new QPushButton("Import the Model…");
  connect(button, &QPushButton::clicked, this, [this] { emit remedy_requested(Remedy::Export); });
  auto* layout = new QVBoxLayout(page);
  layout->setContentsMargins(56, 0, 56, 0);
  layout->setSpacing(14);
  layout->addStretch();
  layout->addWidget(title);
  layout->addWidget(no_graph_);
  layout->addWidget(button, 0, Qt::AlignLeft);
  layout->addStretch();
  return page;
}

void Workbench::show_model(bool same_file) {
  const std::vector<Problem>& problems = document_.model.info()->problems;
  const bool had_ir = tabs_->isTabEnabled(kGraph);
  if (!has_tab(kGraph)) tabs_->setCurrentIndex(kSource);
  for (const Tab tab : {kGraph, kText, kSource, kPython, kKernel}) tabs_->setTabEnabled(tab, has_tab(tab));
  if (!same_file || !had_ir) tabs_->setCurrentIndex(has_tab(kGraph) ? kGraph : kSource);
  middle_->setCurrentIndex(document_.model.stage() ? 0 : 1);
  const auto advice = std::ranges::find(problems, Remedy::Export, &Problem::remedy);
  no_graph_->setText(advice != problems.end() ? to_qt(advice->message) : QString());

  const size_t rows = group_problems(problems).size();
  results_->setTabText(kProblems, rows == 0 ? "Problems" : QString("Problems (%1)").arg(rows));
  const bool needs_attention = std::ranges::any_of(problems, [](const Problem& problem) {
    return problem.severity != Severity::Note || problem.remedy != Remedy::None;
  });
  for (int result = 0; result < results_->count(); ++result)
    results_->setTabEnabled(result, has_result(static_cast<Result>(result)));
  const bool has_news = std::exchange(problems_shown_, problems.size()) < problems.size() || !same_file;
  if (needs_attention && has_news) {
    raise_result(kProblems);
  } else if (!same_file || (problems.empty() && results_->currentIndex() == kProblems)) {
    results_->setCurrentIndex(kProfile);
  }
}

void Workbench::follow_diff() {
  if (!has_tab(kSideBySide) && tabs_->currentIndex() == kSideBySide) tabs_->setCurrentIndex(kGraph);
  tabs_->setTabVisible(kSideBySide, has_tab(kSideBySide));
}

bool Workbench::has_tab(Tab tab) const {
  if (tab == kSideBySide) return document_.diff.has_both_graphs();
  return tab == kGraph || tab == kKernel ? !document_.model.ir_stages().empty()
                                         : document_.model.stage() != nullptr;
}

bool Workbench::has_result(Result result) const {
  const bool needs_ir = result == kOffloads || result == kPasses || result == kAccuracy || result == kTune ||
                        result == kScaling;
  return needs_ir ? has_tab(kGraph) : document_.model.info() != nullptr;
}

void Workbench::show_tab(Tab tab) {
  tabs_->setCurrentIndex(tab);
  focus_within(*tabs_->currentWidget());
}

void Workbench::raise_result(Result result) {
  docks_.back()->show();
  results_->setCurrentIndex(result);
  make_room_for_results();
}

void Workbench::make_room_for_results() {
  if (docks_.back()->height() <= kIdleResultsHeight)
    resizeDocks({docks_.back()}, {std::min(height() * 38 / 100, 290)}, Qt::Vertical);
}

void Workbench::show_result(Result result) {
  raise_result(result);
  focus_within(*results_->currentWidget());
}

void Workbench::enlarge_results(bool is_large) {
  QDockWidget* dock = docks_.back();
  dock->show();
  if (is_large) usual_results_height_ = dock->height();
  resizeDocks({dock}, {is_large ? height() * 62 / 100 : usual_results_height_}, Qt::Vertical);
}

void Workbench::focus_next_panel(int step) {
  QList<QWidget*> panels{scopes_, tabs_->currentWidget(), docks_[1]->widget(), results_->currentWidget()};
  panels.removeIf([](const QWidget* panel) { return !panel->isVisible(); });
  if (panels.isEmpty()) return;
  const auto current = std::ranges::find_if(
      panels, [](const QWidget* panel) { return panel->isAncestorOf(QApplication::focusWidget()); });
  if (current == panels.end()) return focus_within(*panels.front());
  const qsizetype position = current - panels.begin();
  focus_within(*panels[(position + step + panels.size()) % panels.size()]);
}

GraphView* Workbench::graph() const { return graphs_in_front().value(0); }

QList<GraphView*> Workbench::graphs_in_front() const {
  if (const auto* both = dynamic_cast<SideBySide*>(tabs_->currentWidget()))
    return {&both->graph(DiffSide::A), &both->graph(DiffSide::B)};
  auto* view = dynamic_cast<GraphView*>(tabs_->currentWidget());
  return view != nullptr ? QList{view} : QList<GraphView*>();
}

GraphView& Workbench::stage_graph() const { return *static_cast<GraphView*>(tabs_->widget(kGraph)); }

GraphView& Workbench::front_graph() {
  if (graph() == nullptr) show_tab(has_tab(kGraph) ? kGraph : kSource);
  return *graph();
}

QList<QAction*> Workbench::actions_of(Tab tab) const { return tabs_->widget(tab)->actions(); }

QList<QAction*> Workbench::actions_of(Result result) const { return results_->widget(result)->actions(); }

void Workbench::find_layer() {
  docks_.front()->show();
  scopes_->focus_filter();
}

void Workbench::edit_note() {
  docks_[1]->show();
  note_->setFocus();
}

QList<QAction*> Workbench::dock_switches() const {
  QList<QAction*> switches;
  for (const QDockWidget* dock : docks_) switches.push_back(dock->toggleViewAction());
  return switches;
}

}  // namespace spanlight::ui
