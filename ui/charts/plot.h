// Shows a figure, and tells which item the user picks. It alone knows QCustomPlot.
#pragma once

#include <QWidget>
#include <optional>

#include "ui/charts/figure_painter.h"

class QCustomPlot;

namespace spanlight::ui {

class SharedSelection;

/// A click or the left and right keys pick an item; a double click or Enter opens it. Where the figure zooms,
/// so do the wheel and the up and down keys, and Home shows all of it again.
class Plot : public QWidget {
  Q_OBJECT

 public:
  Plot();

  void set_figure(Figure figure);
  /// With `reveal`, a zoomed view moves to the selection.
  void set_parts(Parts parts, bool reveal);
  /// Fades the marks.
  void set_outdated(bool outdated);

  const Figure& figure() const { return figure_; }
  const Parts& parts() const { return parts_; }
  Projection projection() const;
  /// The middle of an item's first mark, in the coordinates of `surface()`, which takes the mouse.
  QPoint centre_of(ChartItem item) const;
  QWidget* surface() const;

 signals:
  void picked(spanlight::ui::ChartItem item);
  void opened(spanlight::ui::ChartItem item);
  /// Backspace, which leads out of what was opened.
  void closed();

 private:
  class MarksLayer;

  bool is_pickable() const;
  void restyle();
  void keep_in_bounds();
  void set_ticks();
  void step(int direction);
  bool handle_mouse(const QMouseEvent& event);
  bool eventFilter(QObject* watched, QEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

  QCustomPlot* plot_;
  Figure figure_;
  Parts parts_;
  bool outdated_ = false;
  std::optional<QPointF> pressed_at_;
  /// Where the keys go on from.
  std::optional<ChartItem> current_;
};

/// A plot in which picking an item selects, and the items of the selection are highlighted.
class LinkedPlot final : public Plot {
 public:
  LinkedPlot(SharedSelection& selection, const char* name);

  void set_chart(Figure figure, Items items);
  /// Selects what the item stands for.
  void pick(ChartItem item);

 private:
  void follow_selection(const QObject* picker);
  void showEvent(QShowEvent* /*event*/) override { follow_selection(nullptr); }

  SharedSelection& selection_;
  Items items_;
};

}  // namespace spanlight::ui
