// The Scaling tab: how time and memory grow with an axis, a decoder's tokens a second, and a split across
// devices.
#pragma once

#include <QSplitter>

#include "ui/logic/charts/scaling_figures.h"

class QComboBox;
class QLabel;
class QPushButton;
class QStackedWidget;
class QTabBar;
class QToolButton;

namespace spanlight::ui {

class Feedback;
class Jobs;
class LineLabel;
class LinkedPlot;
class LinkedTable;
class OpenModel;
class Plot;
class Results;
class RuleEditor;
class ScalingForm;
class SharedSelection;
struct PreviousModel;

class ScalingPanel final : public QSplitter {
  Q_OBJECT

 public:
  ScalingPanel(OpenModel& model, RuleEditor& rules, const Results& results, SharedSelection& selection,
               const Jobs& jobs, Feedback& feedback);

  /// Null until a size has been measured or estimated. After Stop it has the sizes so far.
  const ScalingReport* report() const { return report_.get(); }

 private:
  enum Page : uint8_t { kTime, kMemory, kTokens, kSplit };

  QWidget* make_results();
  void ask(bool estimates);
  void take_partial_answer();
  void take(ScalingReport report);
  void follow_model(const PreviousModel& previous);
  void apply_split();
  bool is_split_applied() const;
  void refresh();
  void show_page(Page page);
  void show_remarks();
  void showEvent(QShowEvent* /*event*/) override { refresh(); }

  OpenModel& model_;
  RuleEditor& rules_;
  const Jobs& jobs_;
  Feedback& feedback_;

  SharedScaling report_;
  /// The model's options, threads and revision that it was made for.
  ModelOptions options_;
  int threads_ = 0;
  uint64_t revision_ = 0;
  bool is_waiting_ = false;

  ScalingForm* form_;
  QTabBar* pages_;
  QComboBox* grouping_;
  QComboBox* point_;
  LineLabel* finding_;
  QToolButton* outdated_;
  QPushButton* apply_;
  LineLabel* remarks_;
  QStackedWidget* whole_;
  QStackedWidget* bodies_;
  QLabel* message_;
  LinkedPlot* growth_;
  LinkedTable* costs_;
  Plot* prefill_;
  Plot* decoding_;
  LinkedTable* rates_;
  LinkedPlot* split_;
  LinkedTable* parts_;
};

}  // namespace spanlight::ui
