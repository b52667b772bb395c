// The views of an open model: the graph tabs in the middle, and the docks around them.
#pragma once

#include <QMainWindow>
#include <optional>

#include "ui/graph/layout_thread.h"
#include "ui/state/document.h"
#include "ui/state/pass_log.h"

class QLabel;
class QStackedWidget;
class QTabWidget;

namespace spanlight::ui {

class GraphView;
class PlacementMenu;
class ScopePanel;

class Workbench final : public QMainWindow {
  Q_OBJECT

 public:
  enum Tab : uint8_t { kGraph, kText, kSource, kPython, kKernel, kSideBySide };
  enum Result : uint8_t {
    kProfile,
    kOffloads,
    kPasses,
    kAccuracy,
    kTensor,
    kProblems,
    kDiff,
    kTune,
    kScaling
  };

  explicit Workbench(Document& document);

  bool has_tab(Tab tab) const;
  bool has_result(Result result) const;
  /// These also give it the keyboard.
  void show_tab(Tab tab);
  void show_result(Result result);
  void focus_next_panel(int step);
  void find_layer();
  void edit_note();
  /// The graph of the open model that is in front, or null.
  GraphView* graph() const;
  /// That one, and any that is beside it.
  QList<GraphView*> graphs_in_front() const;
  GraphView& stage_graph() const;
  LayoutThread& layout_thread() { return layouts_; }
  /// Brings a graph to the front unless one is there.
  GraphView& front_graph();
  /// Those that a panel brings for the menus.
  QList<QAction*> actions_of(Tab tab) const;
  QList<QAction*> actions_of(Result result) const;
  /// Lets the results take most of the height, and gives it back.
  QAction* enlarge_switch() const { return enlarge_; }
  QAction* copy_name_action() const { return copy_name_; }
  /// For a command on the selection.
  void offer_on_right_click(QAction* action);
  /// Where the docks go when this is first shown, which is when it knows its size.
  void set_first_state(QByteArray state) { first_state_ = std::move(state); }
  /// An action for each dock, which shows or hides it.
  QList<QAction*> dock_switches() const;

 signals:
  void remedy_requested(spanlight::Remedy remedy);

 private:
  QDockWidget* add_dock(const char* id, const QString& title, QWidget* content, Qt::DockWidgetArea area);
  void add_views();
  void add_results();
  QWidget* make_node_side();
  QWidget* make_view_buttons();
  void raise_result(Result result);
  void make_room_for_results();
  void enlarge_results(bool is_large);
  QWidget* make_no_graph_page();
  void offer_placement(QWidget* view);
  void show_model(bool same_file);
  void follow_diff();
  void showEvent(QShowEvent* event) override;

  Document& document_;
  LayoutThread layouts_;
  PassLog pass_log_;
  QStackedWidget* middle_;
  QTabWidget* tabs_;
  QLabel* no_graph_;
  QTabWidget* results_;
  ScopePanel* scopes_;
  QWidget* note_ = nullptr;
  PlacementMenu* placement_;
  QAction* copy_name_;
  QList<QDockWidget*> docks_;
  QAction* enlarge_;
  int usual_results_height_ = 0;
  std::optional<QByteArray> first_state_;
  size_t problems_shown_ = 0;
};

}  // namespace spanlight::ui
