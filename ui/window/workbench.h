// The views of an open model: the graph tabs in the middle, and the docks around them.
#pragma once

#include <QMainWindow>
#include <optional>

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
  void show_offloads();
  /// Where the docks go when this is first shown, which is when it knows its size.
  void set_first_state(QByteArray state) { first_state_ = std::move(state); }
  /// An action for each dock, which shows or hides it.
  QList<QAction*> dock_switches() const;

 private:
  QDockWidget* add_dock(const QString& title, QWidget* content, Qt::DockWidgetArea area);
  QWidget* make_view_buttons();
  QWidget* make_no_graph_page(const ApplyRemedy& apply_remedy);
  void offer_placement(QWidget* view);
  void show_model(bool same_file);
  void showEvent(QShowEvent* event) override;

  Document& document_;
  LayoutThread layouts_;
  QStackedWidget* middle_;
  QTabWidget* tabs_;
  QLabel* no_graph_;
  QTabWidget* results_;
  ScopePanel* scopes_;
  QMenu* placement_;
  QList<QDockWidget*> docks_;
  std::optional<QByteArray> first_state_;
  size_t problems_shown_ = 0;
};

}  // namespace spanlight::ui
