// The last verification: its verdict, and each kernel's error as a chart and a table.
#pragma once

#include <QStackedWidget>
#include <memory>
#include <optional>

#include "core/ir/model.h"
#include "core/protocol/reports.h"

class QLabel;
class QToolButton;

namespace spanlight::ui {

class Appearance;
class LineLabel;
class LinkedPlot;
class LinkedTable;
class OpenModel;
class Results;
class SharedSelection;

/// A new verification colours the graph by error, and selects the first layer that diverges or makes a NaN.
class AccuracyPanel final : public QStackedWidget {
 public:
  AccuracyPanel(const OpenModel& model, Results& results, SharedSelection& selection, Appearance& appearance);

 private:
  void take_report();
  void show_report();
  void go_to_suspect();
  /// Of the selected comparison with the largest error.
  void show_detail();
  void showEvent(QShowEvent* event) override;

  const OpenModel& model_;
  Results& results_;
  SharedSelection& selection_;
  Appearance& appearance_;
  LinkedPlot* plot_;
  LinkedTable* table_;
  QLabel* badge_;
  LineLabel* verdict_;
  LineLabel* detail_;
  QToolButton* outdated_;
  QToolButton* suspect_;
  /// The views refer to these, which therefore are the panel's own: their owners drop theirs before they say
  /// so.
  std::shared_ptr<const ModelInfo> info_;
  std::optional<VerifyReport> report_;
};

}  // namespace spanlight::ui
