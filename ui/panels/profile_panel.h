// The last profile: a choice of charts beside the table of kernels, and the comparison with another run.
#pragma once

#include <QStackedWidget>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/ir/model.h"
#include "ui/logic/charts/layer_figure.h"
#include "ui/state/query.h"

class QButtonGroup;
class QToolButton;

namespace spanlight::ui {

class Appearance;
class ComparePage;
class LineLabel;
class LinkedPlot;
class LinkedTable;
class Results;
class SharedSelection;

/// Its `actions()` belong in a menu.
class ProfilePanel final : public QStackedWidget {
  Q_OBJECT

 public:
  ProfilePanel(const OpenModel& model, Results& results, SharedSelection& selection,
               const Appearance& appearance, Jobs& jobs, Feedback& feedback);

 signals:
  /// The user wants to read the code of the selected kernel.
  void kernel_requested();

 private:
  enum class View : uint8_t { Layers, Timeline, Roofline, Latency, Arena, Compare };

  QWidget* make_results();
  QWidget* make_view_buttons();
  QWidget* make_export_button();
  QAction* add_action(const char* id, const QString& text, const std::function<void()>& act);

  void take_profile();
  void show_view(View view);
  void show_chart();
  void show_heading();
  void fetch_peaks();
  void follow_selection(const QObject* picker);
  void open_item(ChartItem item);
  void leave();
  /// Of the selection, or of what is charted.
  void show_slowest_kernel();
  void show_step(ChartItem step);
  void pin();
  NamedProfile profile() const;
  /// Empty until they are measured.
  PeaksReport peaks() const { return peaks_.answer() != nullptr ? *peaks_.answer() : PeaksReport{}; }
  void showEvent(QShowEvent* event) override;

  const OpenModel& model_;
  Results& results_;
  SharedSelection& selection_;
  const Appearance& appearance_;
  Feedback& feedback_;
  LinkedPlot* plot_;
  LinkedTable* kernels_;
  ComparePage* compare_;
  QStackedWidget* pages_;
  QButtonGroup* views_;
  QToolButton* up_;
  QToolButton* outdated_;
  LineLabel* heading_;
  LineLabel* accounts_;

  /// The views refer to these, which therefore are the panel's own: their owners drop theirs before they say
  /// so.
  std::shared_ptr<const ModelInfo> info_;
  std::optional<Timings> timings_;
  std::optional<LayerBars> bars_;
  /// The level whose steps the table lists.
  std::optional<Level> listed_;

  View view_ = View::Layers;
  /// The levels that were entered, from the model down.
  std::vector<Level> trail_{Level{}};
  Query<PeaksRequest> peaks_;
};

}  // namespace spanlight::ui
