// The open model and another in one tree: what differs by layer, and after a run the values and times.
#pragma once

#include <QStackedWidget>

#include "ui/models/diff_model.h"

class QAction;
class QCheckBox;
class QToolButton;
class QTreeView;

namespace spanlight::ui {

class LineLabel;
class ModelDiff;
class OpenModel;

/// Its actions are for the menus. A right click asks for the selection's menu.
class DiffPanel final : public QStackedWidget {
 public:
  DiffPanel(const OpenModel& model, ModelDiff& diff);

 private:
  void add_commands();
  void set_up_tree();
  QWidget* make_empty_page();
  QWidget* make_report_page();
  void choose_other();
  void show_report();
  void list_rows();
  void refresh_state();
  void pick();
  void follow_selection(const QObject* picker);

  const OpenModel& model_;
  ModelDiff& diff_;
  DiffTreeModel rows_;
  QTreeView* tree_;
  LineLabel* verdict_;
  LineLabel* notes_;
  QCheckBox* only_changes_;
  QToolButton* outdated_;
  QAction* choose_ = nullptr;
  QAction* run_ = nullptr;
  QAction* close_ = nullptr;
  bool is_following_ = false;
};

}  // namespace spanlight::ui
