// The last measurement of accuracy: each layer's noise as a chart and a table, and the selected one's values.
#pragma once

#include <QList>
#include <QWidget>
#include <memory>

#include "core/ir/model.h"
#include "core/protocol/accuracy.h"

class QAction;
class QLabel;
class QStackedWidget;
class QToolButton;

namespace spanlight::ui {

class Appearance;
class DistributionView;
class LineLabel;
class LinkedPlot;
class LinkedTable;
class OpenModel;
class Results;
class RuleEditor;
class SharedSelection;

/// A new measurement selects the worst layer.
class CostPage final : public QWidget {
 public:
  /// `page_switch` starts its top row, and `references` are the actions that measure against another one.
  CostPage(const OpenModel& model, RuleEditor& rules, Results& results, SharedSelection& selection,
           const Appearance& appearance, QWidget* page_switch, const QList<QAction*>& references);

 private:
  QWidget* make_results();
  void show_report();
  void show_heading();
  void show_selected();
  void go_to_worst();
  void apply_remedy();
  void showEvent(QShowEvent* event) override;

  const OpenModel& model_;
  RuleEditor& rules_;
  Results& results_;
  SharedSelection& selection_;
  const Appearance& appearance_;
  QStackedWidget* body_;
  LinkedPlot* plot_;
  LinkedTable* table_;
  DistributionView* distribution_;
  QToolButton* reference_;
  QLabel* badge_;
  LineLabel* summary_;
  LineLabel* detail_;
  QToolButton* outdated_;
  QToolButton* remedy_;
  QToolButton* worst_;
  /// The views refer to these.
  std::shared_ptr<const ModelInfo> info_;
  std::shared_ptr<const AccuracyReport> report_;
};

}  // namespace spanlight::ui
