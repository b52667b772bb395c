// A chart of times as bars that can be clicked. It alone knows QCustomPlot.
#pragma once

#include <QWidget>
#include <functional>
#include <optional>
#include <vector>

class QCPBars;
class QCustomPlot;

namespace spanlight::ui {

struct Bar {
  QString name;
  QString tooltip;
  double milliseconds = 0;
  /// The part of it that is selected.
  double selected = 0;
};

class BarChart final : public QWidget {
 public:
  using Pick = std::function<void(size_t bar)>;

  BarChart(Pick on_click, Pick on_double_click);
  void set_bars(std::vector<Bar> bars, bool outdated);

  const std::vector<Bar>& bars() const { return bars_; }
  /// The middle of a bar, in the coordinates of `surface()`, which takes the clicks.
  QPoint centre_of(size_t bar) const;
  QWidget* surface() const;

 private:
  void redraw();
  void style_axes();
  void label_bars();
  /// A bar's whole column counts, so that a low one can be hit.
  std::optional<size_t> bar_at(QPointF position) const;
  bool eventFilter(QObject* watched, QEvent* event) override;

  QCustomPlot* plot_;
  QCPBars* selected_;
  QCPBars* rest_;
  std::vector<Bar> bars_;
  bool outdated_ = false;
  Pick on_click_;
  Pick on_double_click_;
};

}  // namespace spanlight::ui
