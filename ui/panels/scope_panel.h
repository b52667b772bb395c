// The module tree with its filter, tied to the selection.
#pragma once

#include <QSortFilterProxyModel>
#include <QWidget>

#include "ui/models/scope_model.h"

class QLineEdit;
class QTreeView;

namespace spanlight::ui {

class Appearance;
class Footprint;
class OpenModel;
class Results;
class ScopeColumns;
class SharedSelection;

class ScopePanel final : public QWidget {
 public:
  ScopePanel(const OpenModel& model, const Footprint& footprint, const Results& results,
             SharedSelection& selection, const Appearance& appearance);
  void focus_filter();
  void show_notes(const LayerNotes& notes);

 private:
  void set_up_tree();
  void show_model(bool same_file);
  void show_figures();
  void show_memory();
  void choose_columns();
  void expand_main_line();
  void apply_filter();
  void showEvent(QShowEvent* event) override;
  void pick();
  void follow_selection(const QObject* picker);

  const OpenModel& model_;
  const Footprint& footprint_;
  const Results& results_;
  SharedSelection& selection_;
  const Appearance& appearance_;
  ScopeModel rows_;
  QSortFilterProxyModel shown_;
  QLineEdit* filter_;
  QTreeView* tree_;
  ScopeColumns* columns_ = nullptr;
  /// Until then it has no rows, which lets the first graph go ahead of the statistics.
  bool was_shown_ = false;
  /// Set while the tree's selection changes for another reason than the user's pick.
  bool is_following_ = false;
};

}  // namespace spanlight::ui
