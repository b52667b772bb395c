#include "ui/window/workbench.h"

#include <QDockWidget>
#include <QHBoxLayout>
#include <QPushButton>
#include <QStackedWidget>
#include <QTabWidget>
#include <QToolButton>
#include <algorithm>
#include <utility>

#include "ui/graph/graph_view.h"
#include "ui/panels/node_panel.h"
#include "ui/panels/offloads_panel.h"
#include "ui/panels/placement_menu.h"
#include "ui/panels/profile_panel.h"
#include "ui/panels/scope_panel.h"
#include "ui/panels/text_panel.h"
#include "ui/panels/widgets.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

constexpr int kProfileTab = 0;
constexpr int kOffloadsTab = 1;
constexpr int kProblemsTab = 2;

template <typename Widget>
Widget* named(Widget* widget, const char* name) {
  widget->setObjectName(name);
  return widget;
}

}  // namespace

Workbench::Workbench(Document& document, const ApplyRemedy& apply_remedy)
    : document_(document),
      middle_(new QStackedWidget),
      tabs_(named(new QTabWidget, "views")),
      no_graph_(plain_label()),
      results_(named(new QTabWidget, "results")),
      scopes_(new ScopePanel(document)),
      placement_(named(new PlacementMenu(document, this), "placement")) {
  setWindowFlags(Qt::Widget);
  tabs_->addTab(named(new GraphView(document, layouts_, GraphView::Subject::CurrentStage), "graph"), "Graph");
  tabs_->addTab(named(new TextPanel(document), "text"), "IR text");
  tabs_->addTab(named(new GraphView(document, layouts_, GraphView::Subject::SourceStage), "source"),
                "Source graph");
  tabs_->setCornerWidget(make_view_buttons());
  middle_->addWidget(tabs_);
  middle_->addWidget(make_no_graph_page(apply_remedy));
  setCentralWidget(middle_);

  results_->addTab(new ProfilePanel(document), "Profile");
  results_->addTab(new OffloadsPanel(document), "Offloads");
  results_->addTab(new ProblemsPanel(document, apply_remedy), "Problems");
  add_dock("Scopes", scopes_, Qt::LeftDockWidgetArea);
  add_dock("Node", named(new NodePanel(document), "node"), Qt::RightDockWidgetArea);
  QDockWidget* bottom = add_dock("Results", results_, Qt::BottomDockWidgetArea);
  // Its tabs are title enough.
  bottom->setTitleBarWidget(new QWidget);
  offer_placement(scopes_);
  offer_placement(tabs_->widget(kGraph));
  tabs_->widget(kGraph)->setContextMenuPolicy(Qt::CustomContextMenu);

  connect(&document, &Document::model_changed, this, &Workbench::show_model);
  connect(&document, &Document::times_changed, this, [this, bottom] {
    if (document_.last_run()->kernels.empty()) return;
    bottom->show();
    results_->setCurrentIndex(kProfileTab);
  });
}

void Workbench::showEvent(QShowEvent* event) {
  QMainWindow::showEvent(event);
  if (!first_state_) return;
  resize(parentWidget()->size());
  layout()->activate();
  if (!restoreState(*std::exchange(first_state_, std::nullopt))) {
    resizeDocks({docks_[0], docks_[1]},
                {std::min(width() * 33 / 100, 480), std::min(width() * 21 / 100, 330)}, Qt::Horizontal);
    resizeDocks({docks_[2]}, {std::min(height() * 28 / 100, 230)}, Qt::Vertical);
  }
  layout()->activate();
}

void Workbench::offer_placement(QWidget* view) {
  connect(view, &QWidget::customContextMenuRequested, this, [this, view](QPoint position) {
    if (has_tab(kGraph)) placement_->popup(view->mapToGlobal(position));
  });
}

QDockWidget* Workbench::add_dock(const QString& title, QWidget* content, Qt::DockWidgetArea area) {
  auto* dock = new QDockWidget(title);
  dock->setObjectName(title);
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
    connect(button, &QToolButton::clicked, this, [this, act] { act(*graph()); });
    layout->addWidget(button);
  };
  add("zoom_out", "Zoom out", [](GraphView& view) { view.zoom_by(1 / Canvas::kZoomStep); });
  add("zoom_in", "Zoom in", [](GraphView& view) { view.zoom_by(Canvas::kZoomStep); });
  add("fit", "Fit the graph", [](GraphView& view) { view.fit(); });
  connect(tabs_, &QTabWidget::currentChanged, buttons,
          [buttons](int tab) { buttons->setEnabled(tab != kText); });
  return buttons;
}

QWidget* Workbench::make_no_graph_page(const ApplyRemedy& apply_remedy) {
  auto* page = new QWidget;
  QLabel* title = plain_label("This file holds no graph");
  title->setFont(text_font(19, QFont::Medium));
  no_graph_->setObjectName("no_graph");
  no_graph_->setWordWrap(true);
  no_graph_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  auto* button = new QPushButton("Import the Model…");
  connect(button, &QPushButton::clicked, this, [apply_remedy] { apply_remedy(Remedy::Export); });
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
  const std::vector<Problem>& problems = document_.model()->problems;
  const bool had_ir = tabs_->isTabEnabled(kGraph);
  if (!has_tab(kGraph)) show_tab(kSource);
  for (const Tab tab : {kGraph, kText, kSource}) tabs_->setTabEnabled(tab, has_tab(tab));
  if (!same_file || !had_ir) show_tab(has_tab(kGraph) ? kGraph : kSource);
  middle_->setCurrentIndex(document_.stage() ? 0 : 1);
  const auto advice = std::ranges::find(problems, Remedy::Export, &Problem::remedy);
  no_graph_->setText(advice != problems.end() ? to_qt(advice->message) : QString());

  results_->setTabText(kProblemsTab,
                       problems.empty() ? "Problems" : QString("Problems (%1)").arg(problems.size()));
  const bool needs_attention = std::ranges::any_of(problems, [](const Problem& problem) {
    return problem.severity != Severity::Note || problem.remedy != Remedy::None;
  });
  results_->setTabEnabled(kOffloadsTab, has_tab(kGraph));
  const bool has_news = std::exchange(problems_shown_, problems.size()) < problems.size() || !same_file;
  if (needs_attention && has_news) {
    docks_.back()->show();
    results_->setCurrentIndex(kProblemsTab);
  } else if (!same_file || (problems.empty() && results_->currentIndex() == kProblemsTab)) {
    results_->setCurrentIndex(kProfileTab);
  }
}

void Workbench::show_offloads() {
  docks_.back()->show();
  results_->setCurrentIndex(kOffloadsTab);
}

bool Workbench::has_tab(Tab tab) const {
  return tab == kGraph ? !document_.ir_stages().empty() : document_.stage() != nullptr;
}

void Workbench::show_tab(Tab tab) { tabs_->setCurrentIndex(tab); }

GraphView* Workbench::graph() const { return dynamic_cast<GraphView*>(tabs_->currentWidget()); }

void Workbench::find_layer() {
  docks_.front()->show();
  scopes_->focus_filter();
}

QList<QAction*> Workbench::dock_switches() const {
  QList<QAction*> switches;
  for (const QDockWidget* dock : docks_) switches.push_back(dock->toggleViewAction());
  return switches;
}

}  // namespace spanlight::ui
