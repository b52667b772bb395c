// The profile's page that sets the last profile beside a pinned or earlier one.
#pragma once

#include <QWidget>
#include <optional>

#include "ui/charts/item_table.h"
#include "ui/charts/linked.h"
#include "ui/logic/charts/run_comparison.h"
#include "ui/charts/plot.h"

class QComboBox;
class QLabel;
class QToolButton;

namespace spanlight::ui {

class LineLabel;

class ComparePage final : public QWidget {
 public:
  explicit ComparePage(Document& document);

  /// Told whenever `verdict()` or `can_leave()` may have changed.
  std::function<void()> on_change;

  /// Takes the document's new profile, or that it has none. True where it was made with other options than
  /// the one before it or, for the first, than a pinned one, so that the user will want the comparison.
  bool take_profile();
  std::string verdict() const;
  bool can_leave() const { return level_ != RunComparison::kKernels; }
  void leave();

 private:
  /// Null where there is none.
  const PinnedRun* baseline() const;
  void list_baselines();
  void compare();
  void show_level(ChartItem level);
  void follow_selection(const QObject* picker);
  void showEvent(QShowEvent* event) override;

  Document& document_;
  Linked<Plot> plot_;
  Linked<ItemTable> table_;
  QComboBox* baselines_;
  QToolButton* unpin_;
  LineLabel* differences_;
  QLabel* caution_;

  std::shared_ptr<const ModelInfo> model_;
  std::optional<PinnedRun> current_;
  /// The last profile with other options, so that a comparison needs no foresight.
  std::optional<PinnedRun> previous_;
  std::optional<RunComparison> comparison_;
  ChartItem level_ = RunComparison::kKernels;
  /// The layer that the verdict is about.
  std::optional<ChartItem> subject_;
};

}  // namespace spanlight::ui
