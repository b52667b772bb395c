// The last verification: its verdict, and each kernel's error as a chart and a table.
#pragma once

#include <QWidget>
#include <memory>
#include <optional>

#include "core/ir/model.h"
#include "core/protocol/reports.h"

class QLabel;
class QStackedWidget;
class QToolButton;

namespace spanlight::ui {

class Appearance;
class LineLabel;
class LinkedPlot;
class LinkedTable;
class OpenModel;
class Results;
class SharedSelection;

/// A new verification selects the first layer that diverges or makes a NaN.
class VerifyPage final : public QWidget {
 public:
  /// `page_switch` starts its top row.
  VerifyPage(const OpenModel& model, Results& results, SharedSelection& selection,
             const Appearance& appearance, QWidget* page_switch);

 private:
  void take_report();
  void show_report();
  void go_to_suspect();
  void extract_suspect();
  /// Of the selected comparison with the largest error.
  void show_detail();
  void showEvent(QShowEvent* event) override;

  const OpenModel& model_;
  Results& results_;
  SharedSelection& selection_;
  const Appearance& appearance_;
  QStackedWidget* body_;
  LinkedPlot* plot_;
  LinkedTable* table_;
  QLabel* badge_;
  LineLabel* verdict_;
  LineLabel* detail_;
  QToolButton* outdated_;
  QToolButton* suspect_;
  QToolButton* extract_;
  /// The views refer to these, which therefore are the panel's own: their owners drop theirs before they say
  /// so.
  std::shared_ptr<const ModelInfo> info_;
  std::optional<VerifyReport> report_;
};

}  // namespace spanlight::ui
