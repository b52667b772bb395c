// The profile's page that sets the last profile beside a pinned or earlier one, or beside PyTorch's time.
#pragma once

#include <QWidget>
#include <memory>
#include <optional>

#include "core/ir/model.h"
#include "core/workspace/workspace.h"
#include "ui/logic/charts/run_comparison.h"

class QComboBox;
class QLabel;
class QToolButton;

namespace spanlight::ui {

class LineLabel;
class LinkedPlot;
class LinkedTable;
class OpenModel;
class Results;
class SharedSelection;

class ComparePage final : public QWidget {
  Q_OBJECT

 public:
  ComparePage(const OpenModel& model, Results& results, SharedSelection& selection);

  /// Takes the new profile, or that it has none. True where it ran in turn with a baseline, or was made with
  /// other options than the one before it or, for the first, than a pinned one, so that the user will want
  /// the comparison.
  bool take_profile();
  std::string verdict() const;
  bool can_leave() const { return level_ != RunComparison::kKernels; }
  void leave();

 signals:
  /// `verdict()` or `can_leave()` may have changed.
  void changed();

 private:
  /// Null where there is none, or it is PyTorch's, which comes last in the list.
  const PinnedRun* baseline() const;
  bool is_against_pytorch() const;
  void choose_pytorch();
  void compare_with_pytorch(const TorchTimes& torch);
  void list_baselines();
  void compare();
  void show_level(ChartItem level);
  void enter(ChartItem layer);
  void follow_selection(const QObject* picker);
  void showEvent(QShowEvent* event) override;

  const OpenModel& model_;
  Results& results_;
  SharedSelection& selection_;
  LinkedPlot* plot_;
  LinkedTable* table_;
  QComboBox* baselines_;
  QToolButton* unpin_;
  QToolButton* alternate_;
  LineLabel* differences_;
  QLabel* caution_;

  std::shared_ptr<const ModelInfo> info_;
  std::optional<PinnedRun> current_;
  /// What ran in turn with that, or else the last profile with other options, so that a comparison needs no
  /// foresight.
  std::optional<PinnedRun> previous_;
  std::optional<RunComparison> comparison_;
  ChartItem level_ = RunComparison::kKernels;
  /// The layer that the verdict is about.
  std::optional<ChartItem> subject_;
};

}  // namespace spanlight::ui
