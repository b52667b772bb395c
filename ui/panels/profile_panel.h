// The last profile: its findings or a choice of charts beside the table of kernels, and the comparison with
// another run.
#pragma once

#include <QStackedWidget>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/analysis/time_groups.h"
#include "core/ir/model.h"
#include "ui/logic/charts/layer_figure.h"

class QButtonGroup;
class QComboBox;
class QToolButton;

namespace spanlight::ui {

class Appearance;
class ComparePage;
class Feedback;
class FindingsList;
class LineLabel;
class LinkedPlot;
class LinkedTable;
class OpenModel;
class Results;
class RuleEditor;
class SharedSelection;

/// Its `actions()` belong in a menu.
class ProfilePanel final : public QStackedWidget {
  Q_OBJECT

 public:
  ProfilePanel(const OpenModel& model, RuleEditor& rules, Results& results, SharedSelection& selection,
               const Appearance& appearance, Feedback& feedback);

 signals:
  /// The user wants to read the code of the selected kernel.
  void kernel_requested();

 private:
  enum class View : uint8_t { Why, Layers, Timeline, Roofline, Latency, Arena, Compare };

  QWidget* make_results();
  QWidget* make_view_buttons();
  QWidget* make_export_button();
  QAction* add_action(const char* id, const QString& text, const std::function<void()>& act);

  void take_profile();
  void show_view(View view);
  void show_chart();
  void show_heading();
  void show_groups(Grouping grouping);
  /// Absent unless the view is that of the layers, and groups them.
  std::optional<Grouping> grouping() const;
  void open_group(ChartItem item);
  void follow_can_run();
  void follow_selection(const QObject* picker);
  void open_item(ChartItem item);
  void leave();
  /// Of the selection, or of what is charted.
  void show_slowest_kernel();
  void show_step(ChartItem step);
  void pin();
  NamedProfile profile() const;
  void showEvent(QShowEvent* event) override;

  const OpenModel& model_;
  Results& results_;
  SharedSelection& selection_;
  const Appearance& appearance_;
  Feedback& feedback_;
  FindingsList* findings_;
  LinkedPlot* plot_;
  LinkedTable* kernels_;
  LinkedTable* group_table_;
  ComparePage* compare_;
  QStackedWidget* pages_;
  QButtonGroup* views_;
  QComboBox* groupings_;
  QToolButton* up_;
  QToolButton* outdated_;
  LineLabel* heading_;
  LineLabel* accounts_;

  /// The views refer to these, which therefore are the panel's own: their owners drop theirs before they say
  /// so.
  std::shared_ptr<const ModelInfo> info_;
  std::optional<Timings> timings_;
  std::optional<LayerBars> bars_;
  std::vector<TimeGroup> groups_;
  /// The level whose steps the table lists.
  std::optional<Level> listed_;

  View view_ = View::Why;
  /// The levels that were entered, from the model down.
  std::vector<Level> trail_{Level{}};
  /// Likewise the roles.
  std::vector<uint32_t> role_trail_{0};
};

}  // namespace spanlight::ui
