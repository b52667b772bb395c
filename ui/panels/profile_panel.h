// The last profile: a choice of charts beside the table of kernels, and the comparison with another run.
#pragma once

#include <QStackedWidget>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "ui/charts/item_table.h"
#include "ui/charts/linked.h"
#include "ui/logic/charts/layer_figure.h"
#include "ui/charts/plot.h"

class QButtonGroup;
class QToolButton;

namespace spanlight::ui {

class ComparePage;
class LineLabel;

/// Its `actions()` belong in a menu.
class ProfilePanel final : public QStackedWidget {
 public:
  /// `show_kernel` brings the code of the selected kernel to the front.
  explicit ProfilePanel(Document& document, std::function<void()> show_kernel = {});

 private:
  enum class View : uint8_t { Layers, Timeline, Roofline, Latency, Arena, Compare };

  QWidget* make_results();
  QWidget* make_view_buttons();
  QWidget* make_export_button();
  QAction* add_action(const QString& text, const std::function<void()>& act);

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
  NamedProfile profile() const { return {model_->origins, *timings_, document_.naming()}; }
  void showEvent(QShowEvent* event) override;

  Document& document_;
  std::function<void()> show_kernel_;
  Linked<Plot> plot_;
  Linked<ItemTable> kernels_;
  ComparePage* compare_;
  QStackedWidget* pages_;
  QButtonGroup* views_;
  QToolButton* up_;
  QToolButton* outdated_;
  LineLabel* heading_;
  LineLabel* accounts_;

  /// The views refer to these, which therefore are the panel's own: the document's go before it says so.
  std::shared_ptr<const ModelInfo> model_;
  std::optional<Timings> timings_;
  std::optional<LayerBars> bars_;
  /// The level whose steps the table lists.
  std::optional<Level> listed_;

  View view_ = View::Layers;
  /// The levels that were entered, from the model down.
  std::vector<Level> trail_{Level{}};
  std::optional<PeaksReport> peaks_;
  /// Why there are no peaks, once they have been asked for.
  std::string peaks_status_;
};

}  // namespace spanlight::ui
