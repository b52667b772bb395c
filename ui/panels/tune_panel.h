// The search for faster rules: its points as a chart of time against error, and one point's rules with their
// reasons.
#pragma once

#include <QWidget>
#include <optional>

class QPushButton;
class QStackedWidget;
class QToolButton;

namespace spanlight::ui {

class Feedback;
class Jobs;
class LineLabel;
class LinkedTable;
class OpenModel;
class Plot;
class Results;
class RuleEditor;
class SharedSelection;
class TuneForm;
class Tuning;

/// A click on a point applies its rules. The ring in the chart marks the point whose rules the model has.
class TunePanel final : public QWidget {
  Q_OBJECT

 public:
  TunePanel(const OpenModel& model, Tuning& tuning, const RuleEditor& rules, const Results& results,
            Jobs& jobs, SharedSelection& selection, Feedback& feedback);

 signals:
  void samples_requested();

 private:
  QWidget* make_report_page();
  void start();
  void apply(size_t point);
  /// The one that was clicked, while the model has its rules, and else the best.
  size_t shown_point() const;
  void export_for_torchao(const QString& path);
  void show_state();
  void show_report();
  void show_point();
  void showEvent(QShowEvent* event) override;

  const OpenModel& model_;
  Tuning& tuning_;
  const Results& results_;
  Jobs& jobs_;
  Feedback& feedback_;
  TuneForm* form_;
  QToolButton* samples_;
  QPushButton* start_;
  LineLabel* summary_;
  QToolButton* outdated_;
  QStackedWidget* pages_;
  Plot* plot_;
  LineLabel* title_;
  LineLabel* accuracy_;
  QToolButton* apply_;
  QAction* export_;
  LinkedTable* rules_;
  LineLabel* notes_;
  std::optional<size_t> clicked_;
  /// That of the report that was shown last, which the form took.
  std::optional<double> shown_limit_;
};

}  // namespace spanlight::ui
