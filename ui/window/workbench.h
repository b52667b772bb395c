// The views of an open model: the graph tabs in the middle, and the docks around them.
#pragma once

#include <QMainWindow>

#include "ui/graph/layout_thread.h"
#include "ui/panels/problems_panel.h"
#include "ui/state/document.h"

class QLabel;
class QStackedWidget;
class QTabWidget;

namespace spanlight::ui {

class GraphView;
class ScopePanel;

class Workbench final : public QMainWindow {
 public:
  enum Tab : uint8_t { kGraph, kText, kSource };

  Workbench(Document& document, const ApplyRemedy& apply_remedy);

  bool has_tab(Tab tab) const;
  void show_tab(Tab tab);
  /// The graph that is in front, or null.
  GraphView* graph() const;
  void find_layer();
  /// An action for each dock, which shows or hides it.
  QList<QAction*> dock_switches() const;

 private:
  QDockWidget* add_dock(const QString& title, QWidget* content, Qt::DockWidgetArea area);
  QWidget* make_view_buttons();
  QWidget* make_no_graph_page(const ApplyRemedy& apply_remedy);
  void show_model(bool same_file);

  Document& document_;
  LayoutThread layouts_;
  QStackedWidget* middle_;
  QTabWidget* tabs_;
  QLabel* no_graph_;
  QTabWidget* results_;
  ScopePanel* scopes_;
  QList<QDockWidget*> docks_;
};

}  // namespace spanlight::ui
